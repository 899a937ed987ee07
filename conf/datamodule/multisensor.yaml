_target_: shotlab.datamodules.multisensor.Multisensor
root: demo
# These paths are relative to the root.
features_file: features.txt # or a folder of numbered keyframes; keyframes/ is used if there is no file
keyframe_annotation_file: keyframe_annotation.txt
video_annotation_file: video_annotation.txt
video_to_keyframes_file: video_to_keyframes.txt
names_file: concept_names.txt # optional
backbone: ${backbone}
folds: 3
split_seed: ${seed}
shared_folds: false
batch_size: 1024
num_workers: 0
