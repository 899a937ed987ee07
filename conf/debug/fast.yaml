# @package _global_
# One short epoch through every stage, with its checkpoints and logs.
trainer:
  max_epochs: 1
  limit_train_batches: 2
  limit_val_batches: 2
  limit_test_batches: 2
  limit_predict_batches: 2
