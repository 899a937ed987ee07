# It writes to logs/tensorboard/ in the run folder.
tensorboard:
  _target_: lightning.pytorch.loggers.TensorBoardLogger
  name: tensorboard
  version: "" # a resumed run continues its curves
  default_hp_metric: false
