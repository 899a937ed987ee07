# @package _global_
# Remakes the shot detector that ships in the package.
defaults:
  - override /datamodule: transitions
  - override /model: shots
  - override /callbacks: none

trainer:
  max_epochs: 20
monitor:
  metric: val/F1
  mode: max
