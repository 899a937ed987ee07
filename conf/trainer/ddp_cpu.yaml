defaults:
  - cpu

devices: 2
strategy: ddp
