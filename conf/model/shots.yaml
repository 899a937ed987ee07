_target_: shotlab.lightning_modules.shots.ShotTask
net:
  _target_: shotlab.nets.transition_net.TransitionNet
  hidden: 64
loss: null # a _target_ replaces the cross-entropy
optimizer:
  _target_: torch.optim.AdamW
  _partial_: true
  lr: 2e-3
  weight_decay: 0.05
scheduler:
  _target_: torch.optim.lr_scheduler.CosineAnnealingLR
  _partial_: true
  T_max: ${trainer.max_epochs}
scheduler_interval: epoch # or step
metrics: {} # further ones, each with a name and a _target_
