# A SLURM job per sweep job, with a task per device.
defaults:
  - submitit_slurm

nodes: ${trainer.num_nodes}
tasks_per_node: ${trainer.devices}
gpus_per_node: ${gpus:${trainer.accelerator},${trainer.devices}}
cpus_per_task: 4
setup:
  - unset WANDB_SERVICE # a job must not share the W&B process of whatever submitted it
timeout_min: 240
max_num_timeout: 20 # requeues; each continues from the last finished epoch
