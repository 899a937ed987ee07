_target_: shotlab.lightning_modules.concepts.HeadTask
net:
  _target_: shotlab.nets.concept_nets.ConceptHead
  normalize: true
  hidden: 256
  dropout: 0.5
loss: null # a _target_ replaces the cross-entropy
optimizer:
  _target_: torch.optim.AdamW
  _partial_: true
  lr: 1e-3
  weight_decay: 0.05
scheduler: null
scheduler_interval: epoch # or step
metrics: {} # further ones, each with a name and a _target_
