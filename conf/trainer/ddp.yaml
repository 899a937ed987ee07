defaults:
  - gpu

devices: 2
strategy: ddp
sync_batchnorm: true
