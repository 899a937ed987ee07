# @package _global_
defaults:
  - override /experiment: scenes

hydra:
  sweeper:
    params:
      model.net.hidden: 16,64
      model.optimizer.lr: 0.001,0.003
      seed: 1,2,3
