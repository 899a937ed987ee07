# Suits every neural experiment. Add to the space with, for one, +search.space.model.net.hidden=[16,64].
trials: 20
parallel: 2 # trials launched together
trial: null # set by the search
space:
  model:
    optimizer:
      lr: { low: 1e-5, high: 1e-2, log: true }
      weight_decay: { low: 1e-5, high: 0.3, log: true }
