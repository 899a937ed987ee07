# @package _global_
# The published MLP on its 107 features. Add model.loss=ordinal for the ordinal loss.
defaults:
  - importance

datamodule:
  features: published
model:
  net:
    hidden: 16
    dropout: 0.2
    ordered: false
  loss: cross_entropy
  optimizer:
    lr: 0.01
    weight_decay: 0
