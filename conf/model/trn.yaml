_target_: shotlab.lightning_modules.topics.TopicTask
net:
  _target_: shotlab.nets.motion_trn.MotionTRN
  scales: [2, 3, 4, 5, 6, 7, 8]
  tuples: 3
  hidden: 128
  dropout: 0.3
fine_tune: false
backbone_lr: 1e-4 # in fine-tuning; null takes the optimiser's
label_smoothing: 0.1
balance: ${oc.select:datamodule.balance,false} # every class counts the same in validation
loss: null # a _target_ replaces the cross-entropy
optimizer:
  _target_: torch.optim.AdamW
  _partial_: true
  lr: 1e-3
  weight_decay: 0.05
scheduler: null
scheduler_interval: epoch # or step
metrics: {} # further ones, each with a name and a _target_
