_target_: shotlab.lightning_modules.importance.ImportanceTask
net:
  _target_: shotlab.nets.importance_net.ImportanceNet
  hidden: 0
  dropout: 0.1
  ordered: true
loss: ordinal # or cross_entropy, or a _target_
optimizer:
  _target_: torch.optim.Adam
  _partial_: true
  lr: 2e-3
  weight_decay: 0.1
scheduler: null
scheduler_interval: epoch # or step
metrics: {} # further ones, each with a name and a _target_
