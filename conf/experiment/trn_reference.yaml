# @package _global_
# The published net, with the reference settings for VCDB's 28 topics.
defaults:
  - trn
  - override /backbone: resnet50
  - override /callbacks: none

datamodule:
  shortest_s: 2
  frames: 30
  grid: null
  thumbnail: null
  balance: false
model:
  net:
    _target_: shotlab.nets.trn.TRN
    hidden: 256
    dropout: 0.6
  backbone_lr: null
  label_smoothing: 0
  optimizer:
    _target_: torch.optim.SGD
    lr: 1e-3
    momentum: 0.9
    weight_decay: 5e-4
  scheduler:
    _target_: torch.optim.lr_scheduler.StepLR
    _partial_: true
    step_size: 10
