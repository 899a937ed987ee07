_target_: shotlab.datamodules.vcdb_triplets.VCDBTriplets
root: demo # VCDB's layout, or any folder of videos
test_root: null # test on all of this set
predict_root: null # unlabelled data to predict
split_file: null # replaces the set's own split
skip_bad: false # go on without what cannot be read
backbone: ${backbone}
fold: 0
folds: 4
reviews_file: null # from `shotlab review --export`
augment: false
frames: 8
other_moments: null # true makes other moments of the same video negatives too
batch_size: 64
num_workers: auto # from the cores, on a GPU
