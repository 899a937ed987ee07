_target_: shotlab.lightning_modules.importance.ImportanceTask
net:
  name: importance
  hidden: 0
  dropout: 0.1
  ordered: true
loss: ordinal # or cross_entropy
optimizer:
  _target_: torch.optim.Adam
  _partial_: true
  lr: 2e-3
  weight_decay: 0.1
scheduler: null
