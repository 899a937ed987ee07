# @package _global_
defaults:
  - override /datamodule: vcdb_segments
  - override /model: trn

trainer:
  max_epochs: 50
monitor:
  patience: 10
