_target_: shotlab.lightning_modules.scenes.SceneTask
net:
  _target_: scene_transformer.SceneTransformer
  sequence: 32
  width: 32
  layers: 2
loss:
  _target_: scene_transformer.FocalLoss
  gamma: 2
optimizer:
  _target_: torch.optim.AdamW
  lr: 2e-3
  weight_decay: 0.1
scheduler:
  _target_: scene_transformer.warm_up
  share: 0.1
scheduler_interval: step
