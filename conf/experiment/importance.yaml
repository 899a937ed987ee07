# @package _global_
defaults:
  - override /datamodule: ranked_keyframes
  - override /model: importance

trainer:
  max_epochs: 60
monitor:
  patience: 15
