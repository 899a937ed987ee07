_target_: shotlab.datamodules.movienet.MovieNet
root: demo
test_root: null # test on all of this set
predict_root: null # unlabelled data to predict
split_file: null # replaces the set's own split
skip_bad: false # go on without what cannot be read
modalities: null # all that the set has, or a list such as [place,audio]
pseudo_labels: null # true labels the films by their features, for pretraining
backbone: ${backbone} # for a set that comes as key frames
fps: 23.976 # for films that meta/fps.json does not list
batch_size: 16
num_workers: auto # from the cores, on a GPU
