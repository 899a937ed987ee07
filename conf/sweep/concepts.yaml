# @package _global_
defaults:
  - override /experiment: concepts

hydra:
  sweeper:
    params:
      model.net.normalize: true,false
      seed: 1,2,3
