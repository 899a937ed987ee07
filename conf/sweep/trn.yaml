# @package _global_
defaults:
  - override /experiment: trn

hydra:
  sweeper:
    params:
      model.net.tuples: 1,3
      model.net.dropout: 0.3,0.6
      datamodule.split_seed: 0,1,2
