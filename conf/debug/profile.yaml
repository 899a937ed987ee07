# @package _global_
# One epoch, with the time of each of its steps in logs/fit-profile.txt.
trainer:
  max_epochs: 1
  profiler:
    _target_: lightning.pytorch.profilers.SimpleProfiler
    dirpath: ${hydra:runtime.output_dir}/logs
    filename: profile
