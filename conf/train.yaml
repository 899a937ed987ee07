defaults:
  - _self_
  - datamodule: movienet
  - model: lgss
  - backbone: mobilenet
  - augmentation: null
  - trainer: cpu
  - callbacks: default
  - logger: csv
  - experiment: null
  - sweep: null
  - search: null
  - debug: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
train: true # false evaluates ckpt_path
ckpt_path: null # continue from, or evaluate, this checkpoint
init_from: null # start from the weights of this checkpoint, with a fresh optimiser
resume: false # continue from the run folder's own last checkpoint, if it has one
evaluator: null # a _target_ replaces the task's own baselines, tables and plots
rank_on: null # the validation score that ranks a sweep, if not the monitored or the main one
collective_timeout_min: 30 # how long a rank waits for the others within a step

# Chooses the best checkpoint, stops training early, and is returned to sweepers.
monitor:
  metric: val/loss
  mode: min
  patience: 5 # validations without a better score

hydra:
  output_subdir: null
  job:
    name: shotlab
    chdir: false
  run:
    dir: runs/${hydra:runtime.choices.model}/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: "" # runs/sweeps/ and a name made from the overrides
    subdir: ${job_folder:${hydra.overrides.task}}
