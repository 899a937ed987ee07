# @package _global_
defaults:
  - override /datamodule: video_folder
  - override /model: transformer

trainer:
  max_epochs: 30
monitor:
  patience: 15
