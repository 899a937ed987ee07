seed: 0
train: true
ckpt_path: null
init_from: null
resume: false
evaluator: null
monitor:
  metric: val/loss
  mode: min
  patience: 10
datamodule:
  _target_: shotlab.datamodules.vcdb_segments.VCDBSegments
  root: demo
  test_root: null
  predict_root: null
  split_file: null
  skip_bad: false
  backbone:
    source: timm/mobilenetv3_large_100.ra_in1k
    size: 64
  split_by: video
  split_seed: 0
  fold: 0
  folds: 4
  frames: 30
  shortest_s: 0
  longest_s: 4
  augment: false
  fine_tune: false
  batch_size: 16
  num_workers: 0
model:
  _target_: shotlab.lightning_modules.topics.TopicTask
  net:
    _target_: shotlab.nets.trn.TRN
    scales:
    - 2
    - 3
    tuples: 3
    hidden: 8
    dropout: 0.6
  fine_tune: false
  loss: null
  optimizer:
    _target_: torch.optim.AdamW
    _partial_: true
    lr: 0.0002
    weight_decay: 0.05
  scheduler: null
  scheduler_interval: epoch
  metrics: {}
backbone:
  source: timm/mobilenetv3_large_100.ra_in1k
  size: 64
trainer:
  _target_: lightning.Trainer
  accelerator: cpu
  devices: 1
  num_nodes: 1
  strategy: auto
  precision: 32-true
  max_epochs: 3
  num_sanity_val_steps: 0
  enable_model_summary: false
callbacks:
  early_stopping:
    _target_: lightning.pytorch.callbacks.EarlyStopping
    monitor: val/loss
    mode: min
    patience: 10
    check_finite: false
    check_on_train_epoch_end: true
logger: {}
