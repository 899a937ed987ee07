_target_: shotlab.datamodules.bbc.BBC
root: demo
test_root: null # test on all of this set
predict_root: null # unlabelled data to predict
split_file: null # replaces the set's own split
skip_bad: false # go on without what cannot be read
fold: 0
folds: 3
modalities: null # all that features.npz has, or a list such as [vgg19]
pseudo_labels: null # true labels the films by their features, for pretraining
backbone: ${backbone} # for a set that comes as key frames
fps: 25
batch_size: 16
num_workers: auto # from the cores, on a GPU
