# @package _global_
defaults:
  - override /datamodule: vcdb_triplets
  - override /model: siamese

trainer:
  max_epochs: 40
monitor:
  metric: val/micro_AP
  mode: max
  patience: 10
