_target_: shotlab.lightning_modules.fingerprints.FingerprintTask
net:
  name: siamese
  layers: [2000, 1000, 500]
  pooling: mean # or max
  shortcut: true
margin: 0.5
mining: hard # or semi_hard
optimizer:
  _target_: torch.optim.Adam
  _partial_: true
  lr: 3e-5
  weight_decay: 0
scheduler: null
