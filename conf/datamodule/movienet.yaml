_target_: shotlab.datamodules.movienet.MovieNet
root: demo
modalities: null # all that the set has, or a list such as [place,audio]
net: ${model.net.name}
sequence: ${model.net.sequence}
fps: 23.976 # for films that meta/fps.json does not list
batch_size: 16
num_workers: 0
