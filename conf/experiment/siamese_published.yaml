# @package _global_
# The plain MLP of Kordopatis-Zilos et al., 2017, from random weights.
defaults:
  - siamese

model:
  net:
    shortcut: false
  optimizer:
    lr: 1e-4
