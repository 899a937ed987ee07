# @package _global_
defaults:
  - override /experiment: importance

hydra:
  sweeper:
    params:
      model.loss: ordinal,cross_entropy
      model.optimizer.weight_decay: 0.01,0.1
      datamodule.fold: 0,1,2,3,4
