wandb:
  project: shotlab
  entity: null
  group: null
  offline: false # a machine with no key is offline too
