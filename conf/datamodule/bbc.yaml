_target_: shotlab.datamodules.bbc.BBC
root: demo
fold: 0
folds: 3
modalities: null # all that features.npz has, or a list such as [vgg19]
net: ${model.net.name}
sequence: ${model.net.sequence}
fps: 25
batch_size: 16
num_workers: 0
