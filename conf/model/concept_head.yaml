_target_: shotlab.lightning_modules.concepts.HeadTask
net:
  name: concept_head
  normalize: true
  hidden: 256
  dropout: 0.5
optimizer:
  _target_: torch.optim.AdamW
  _partial_: true
  lr: 1e-3
  weight_decay: 0.05
scheduler: null
