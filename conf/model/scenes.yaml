_target_: shotlab.lightning_modules.scenes.SceneTask
net:
  _target_: shotlab.nets.cue_net.CueNet
  sequence: 64
  hidden: 32
  dropout: 0.5
class_weights: [1.0, 1.0]
threshold: null # chosen on the validation films
loss: null # a _target_ replaces the weighted cross-entropy
optimizer:
  _target_: torch.optim.AdamW
  _partial_: true
  lr: 3e-3
  weight_decay: 0.1
scheduler: null
scheduler_interval: epoch # or step
metrics: {} # further ones, each with a name and a _target_
