_target_: shotlab.datamodules.ranked_keyframes.RankedKeyframes
root: demo
labels_file: null # relative to the root; by default every rank file under it
backbone: ${backbone}
detector: facebook/detr-resnet-50
features: context # or published, the paper's 107
fold: 0
folds: 5
batch_size: 64
num_workers: 0
