_target_: shotlab.datamodules.vcdb_segments.VCDBSegments
root: demo # a folder per class, UCF101, HMDB51, lists of frame folders, or VCDB
test_root: null # test on all of this set
predict_root: null # unlabelled data to predict
split_file: null # replaces the set's own split
skip_bad: false # go on without what cannot be read
backbone: ${backbone}
split_by: group # or video, which is 70/15/15, or topic, which tests on unseen classes
groups_file: groups.csv # in the root, with video,group; null uses no groups
group_pattern: null # a regular expression that finds the group in a video's name
split_seed: 0
fold: 0
folds: null # five, or four of topics
frames: 16
views: 1 # of each test clip, whose outputs are averaged
grid: 5 # the side of the maps that the net gets; null gives none
thumbnail: 64 # the side of the grey pictures that the net gets; null gives none
small_proxy: false # true reads a copy of 128 pixels at 10 frames a second
frame_order: forward # or the ablations shuffle and reverse
shortest_s: 0 # shorter ranges are left out, and counted
longest_s: 4 # longer ones are cut into equal clips; null cuts none
balance: true # train on every class equally often
augment: null # by default in fine-tuning, and where an augmentation is chosen
augmentation: ${oc.select:augmentation,null}
fine_tune: ${oc.select:model.fine_tune,false}
batch_size: 16
num_workers: auto # from the cores, on a GPU
