_target_: shotlab.lightning_modules.fingerprints.FingerprintTask
net:
  _target_: shotlab.nets.fingerprint_net.FingerprintNet
  layers: [2000, 1000, 500]
  pooling: mean # or max
  shortcut: true
margin: 0.5
mining: hard # or semi_hard
loss: null # a _target_ replaces the triplet loss
optimizer:
  _target_: torch.optim.Adam
  _partial_: true
  lr: 3e-5
  weight_decay: 0
scheduler: null
scheduler_interval: epoch # or step
metrics: {} # further ones, each with a name and a _target_
