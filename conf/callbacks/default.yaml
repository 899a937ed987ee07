early_stopping:
  _target_: lightning.pytorch.callbacks.EarlyStopping
  monitor: ${monitor.metric}
  mode: ${monitor.mode}
  patience: ${monitor.patience}
  check_finite: false
