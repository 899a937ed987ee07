# @package _global_
defaults:
  - override /datamodule: multisensor
  - override /model: concept_svms
  - override /callbacks: none

datamodule:
  shared_folds: false
trainer:
  max_epochs: 1
monitor:
  metric: val/F1
  mode: max
