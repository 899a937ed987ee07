# @package _global_
defaults:
  - override /experiment: siamese

hydra:
  sweeper:
    params:
      model.mining: hard,semi_hard
      model.net.pooling: mean,max
      datamodule.fold: 0,1,2,3
