# @package _global_
# Pretraining on unlabelled films, by pseudo-boundaries. Go on with experiment=lgss_small init_from=FILE.
defaults:
  - lgss_small

datamodule:
  pseudo_labels: true
trainer:
  max_epochs: 30
