# Train for all of trainer.max_epochs.
early_stopping: null
