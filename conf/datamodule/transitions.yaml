_target_: shotlab.datamodules.transitions.Transitions
root: null # generated shots only; or a folder of single-shot videos to mix in
test_root: null # test on all of this set
predict_root: null # unlabelled data to predict
split_file: null # replaces the set's own split
skip_bad: false # go on without what cannot be read
reels: 600
batch_size: 32
num_workers: auto # from the cores, on a GPU
