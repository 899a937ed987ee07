_target_: shotlab.lightning_modules.concepts.SVMTask
net:
  name: concept_svms
  normalize: true
protocol: grouped
costs: [1, 10]
