defaults:
  - ddp

num_nodes: 2
devices: 4
