# A null leaves the choice to W&B's own settings and variables. Further keys are passed to `wandb.init`.
wandb:
  _target_: lightning.pytorch.loggers.WandbLogger
  project: null # or else shotlab
  entity: null
  group: null # or else the sweep's folder
  name: null # or else the run's folder
  dir: null # or else logs/ in the run's folder
  mode: null # online, offline or disabled; a machine with no key is offline
  offline: false
  log_model: false # true uploads the best checkpoint
  settings: { silent: true, console: "off", save_code: false, disable_git: true }
