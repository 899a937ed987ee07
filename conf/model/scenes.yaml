_target_: shotlab.lightning_modules.scenes.SceneTask
net:
  name: scenes
  sequence: 64
  hidden: 32
  dropout: 0.5
class_weights: [1.0, 1.0]
threshold: null # chosen on the validation films
optimizer:
  _target_: torch.optim.AdamW
  _partial_: true
  lr: 3e-3
  weight_decay: 0.1
scheduler: null
