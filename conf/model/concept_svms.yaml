_target_: shotlab.lightning_modules.concepts.SVMTask
net:
  _target_: shotlab.nets.concept_nets.ConceptSVMs
  normalize: true
protocol: grouped
costs: [1, 10]
metrics: {} # further ones, each with a name and a _target_
