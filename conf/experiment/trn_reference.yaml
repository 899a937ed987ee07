# @package _global_
# The reference settings for VCDB's 28 topics.
defaults:
  - trn
  - override /backbone: resnet50
  - override /callbacks: none

datamodule:
  shortest_s: 2
model:
  optimizer:
    _target_: torch.optim.SGD
    lr: 1e-3
    momentum: 0.9
    weight_decay: 5e-4
  scheduler:
    _target_: torch.optim.lr_scheduler.StepLR
    _partial_: true
    step_size: 10
