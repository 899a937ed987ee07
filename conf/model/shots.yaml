_target_: shotlab.lightning_modules.shots.ShotTask
net:
  name: shots
  hidden: 64
optimizer:
  _target_: torch.optim.AdamW
  _partial_: true
  lr: 2e-3
  weight_decay: 0.05
scheduler:
  _target_: torch.optim.lr_scheduler.CosineAnnealingLR
  _partial_: true
  T_max: ${trainer.max_epochs}
