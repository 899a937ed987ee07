# @package _global_
# LGSS with the training recipe of Rao et al., CVPR 2020.
defaults:
  - override /datamodule: movienet
  - override /model: lgss
  - override /callbacks: none

datamodule:
  batch_size: 128
model:
  optimizer:
    lr: 1e-2
  scheduler:
    _target_: torch.optim.lr_scheduler.MultiStepLR
    _partial_: true
    milestones: [15]
trainer:
  max_epochs: 30
monitor:
  metric: val/mAP
  mode: max
