# @package _global_
# LGSS for a set of a few films: no relation branch, which would learn them by heart, and standardised features.
defaults:
  - override /datamodule: movienet
  - override /model: lgss
  - override /callbacks: none

model:
  net:
    sequence: 20
    channels: 64
    hidden: 32
    light: true
    standardise: true
  class_weights: [1.0, 2.0]
  optimizer:
    _target_: torch.optim.AdamW
    lr: 3e-3
    weight_decay: 0.05
  scheduler:
    _target_: torch.optim.lr_scheduler.CosineAnnealingLR
    _partial_: true
    T_max: ${trainer.max_epochs}
trainer:
  max_epochs: 60
