defaults:
  - cpu

accelerator: gpu
precision: mixed # bf16-mixed where the GPU has bfloat16, else 16-mixed
