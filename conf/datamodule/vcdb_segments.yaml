_target_: shotlab.datamodules.vcdb_segments.VCDBSegments
root: demo # VCDB's layout, a folder per class, or lists of frame folders
test_root: null # test on all of this set
predict_root: null # unlabelled data to predict
split_file: null # replaces the set's own split
skip_bad: false # go on without what cannot be read
backbone: ${backbone}
split_by: video # or topic, which tests on unseen topics
split_seed: 0 # of the videos
fold: 0 # of the topics
folds: 4
frames: 30
shortest_s: 0 # shorter ranges are left out, and counted
longest_s: 4 # longer ones are cut into equal clips; null cuts none
augment: false
fine_tune: ${oc.select:model.fine_tune,false}
batch_size: 16
num_workers: 0
