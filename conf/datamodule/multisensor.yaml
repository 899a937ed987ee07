_target_: shotlab.datamodules.multisensor.Multisensor
root: demo
test_root: null # test on all of this set
predict_root: null # unlabelled data to predict
split_file: null # replaces the set's own split
skip_bad: false # go on without what cannot be read
# These paths are relative to the root. The original code's names are found too.
features_file: features.txt # or a folder of numbered keyframes; keyframes/ is used if there is no file
keyframe_annotation_file: keyframe_annotation.txt
video_annotation_file: video_annotation.txt
video_to_keyframes_file: video_to_keyframes.txt
names_file: concept_names.txt # optional
backbone: ${backbone}
folds: 3
split_seed: ${seed} # with shared_folds=false, null deals the videos in name order
shared_folds: true # false gives each concept its own folds and validates on none, which only the SVMs allow
batch_size: 1024
num_workers: auto # from the cores, on a GPU
