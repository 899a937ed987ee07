defaults:
  - _self_
  - datamodule: movienet
  - model: lgss
  - backbone: mobilenet
  - trainer: cpu
  - callbacks: default
  - logger: csv
  - experiment: null
  - sweep: null
  - search: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
train: true # false evaluates ckpt_path
ckpt_path: null # continue from, or evaluate, this checkpoint
resume: false # continue from the run folder's own last checkpoint, if it has one

# Chooses the best checkpoint, stops training early, and is returned to sweepers.
monitor:
  metric: val/loss
  mode: min
  patience: 5 # epochs without a better score

hydra:
  output_subdir: null
  job:
    name: shotlab
    chdir: false
  run:
    dir: runs/${hydra:runtime.choices.model}/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    # Its folder is runs/sweeps/ and a name made from the overrides, unless hydra.sweep.dir is given.
    subdir: ${job_folder:${hydra.overrides.task}}
