# @package _global_
defaults:
  - override /datamodule: movienet
  - override /model: scenes

datamodule:
  batch_size: 8
trainer:
  max_epochs: 100
monitor:
  patience: 15
