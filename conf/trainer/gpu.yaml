defaults:
  - cpu

accelerator: gpu
precision: 16-mixed
