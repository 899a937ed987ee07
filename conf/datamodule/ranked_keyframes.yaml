_target_: shotlab.datamodules.ranked_keyframes.RankedKeyframes
root: demo
test_root: null # test on all of this set
predict_root: null # unlabelled data to predict
split_file: null # replaces the set's own split
skip_bad: false # go on without what cannot be read
labels_file: null # relative to the root; by default every rank file under it
backbone: ${backbone}
detector: facebook/detr-resnet-50
features: content # or context, which reads the keyframes' spacing too; or published, the paper's 107
cut_bars: true # describe the pictures without their black bars, as summarize does
fold: 0
folds: 5
batch_size: 64
num_workers: auto # from the cores, on a GPU
