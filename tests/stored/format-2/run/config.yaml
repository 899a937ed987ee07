seed: 0
train: true
ckpt_path: null
init_from: null
resume: false
evaluator: null
monitor:
  metric: val/loss
  mode: min
  patience: 15
datamodule:
  _target_: shotlab.datamodules.bbc.BBC
  root: demo
  test_root: null
  predict_root: null
  split_file: null
  skip_bad: false
  fold: 0
  folds: 3
  modalities: null
  pseudo_labels: null
  backbone:
    source: timm/mobilenetv3_large_100.ra_in1k
    size: 160
  fps: 25
  batch_size: 8
  num_workers: 0
model:
  _target_: shotlab.lightning_modules.scenes.SceneTask
  net:
    _target_: shotlab.nets.cue_net.CueNet
    sequence: 64
    hidden: 4
    dropout: 0.5
  class_weights:
  - 1.0
  - 1.0
  threshold: null
  loss: null
  optimizer:
    _target_: torch.optim.AdamW
    _partial_: true
    lr: 0.003
    weight_decay: 0.1
  scheduler: null
  scheduler_interval: epoch
  metrics: {}
backbone:
  source: timm/mobilenetv3_large_100.ra_in1k
  size: 160
trainer:
  _target_: lightning.Trainer
  accelerator: cpu
  devices: 1
  num_nodes: 1
  strategy: auto
  precision: 32-true
  max_epochs: 1
  num_sanity_val_steps: 0
  enable_model_summary: false
callbacks:
  early_stopping:
    _target_: lightning.pytorch.callbacks.EarlyStopping
    monitor: val/loss
    mode: min
    patience: 15
    check_finite: false
    check_on_train_epoch_end: true
logger: {}
