_target_: shotlab.lightning_modules.scenes.SceneTask
net:
  _target_: shotlab.nets.lgss.LGSS
  sequence: 10
  channels: 512
  hidden: 512
  fusion: fixed # or attention
  weights: { place: 0.5, cast: 0.2, action: 0.2, audio: 0.1 }
  light: [audio] # modalities with the difference branch only
class_weights: [0.5, 5.0]
threshold: null # chosen on the validation films
loss: null # a _target_ replaces the weighted cross-entropy
optimizer:
  _target_: torch.optim.Adam
  _partial_: true
  lr: 1e-3
  weight_decay: 5e-4
scheduler: null
scheduler_interval: epoch # or step
metrics: {} # further ones, each with a name and a _target_
