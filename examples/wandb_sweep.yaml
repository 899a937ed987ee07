# `wandb sweep` takes this file. Each parameter is an override of `shotlab train`.
project: shotlab
method: bayes
run_cap: 20
metric:
  name: val/mAP
  goal: maximize
parameters:
  model.optimizer.lr: { distribution: log_uniform_values, min: 0.0001, max: 0.01 }
  model.net.hidden: { values: [8, 32] }
command:
  - ${env}
  - shotlab
  - train
  - experiment=scenes
  - datamodule=bbc # add datamodule.root=DIR for real data
  - logger=wandb
  - ${args_no_hyphens}
