# @package _global_
defaults:
  - override /datamodule: multisensor
  - override /model: concept_head

datamodule:
  batch_size: 64
trainer:
  max_epochs: 50
