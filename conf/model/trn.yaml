_target_: shotlab.lightning_modules.topics.TopicTask
net:
  _target_: shotlab.nets.trn.TRN
  scales: [2, 3, 4, 5, 6, 7, 8]
  tuples: 3
  hidden: 256
  dropout: 0.6
fine_tune: false
loss: null # a _target_ replaces the cross-entropy
optimizer:
  _target_: torch.optim.AdamW
  _partial_: true
  lr: 2e-4
  weight_decay: 0.05
scheduler: null
scheduler_interval: epoch # or step
metrics: {} # further ones, each with a name and a _target_
