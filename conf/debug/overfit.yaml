# @package _global_
# The same two batches in every epoch. If train/loss does not fall, the net or the loss has a fault.
trainer:
  max_epochs: 50
  overfit_batches: 2
callbacks:
  early_stopping: null
