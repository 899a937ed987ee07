# @package _global_
# The MULTISENSOR protocol.
defaults:
  - concepts

model:
  net:
    normalize: false
  protocol: published
  costs: [0.01, 0.1, 1, 10, 100, 1000]
monitor:
  metric: val/accuracy
