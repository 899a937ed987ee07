# @package _global_
defaults:
  - override /experiment: lgss

hydra:
  sweeper:
    params:
      model.net.fusion: fixed,attention
      model.optimizer.lr: 0.001,0.01
      seed: 1,2,3
