_target_: shotlab.datamodules.vcdb_triplets.VCDBTriplets
root: demo # VCDB's layout, or any folder of videos
backbone: ${backbone}
fold: 0
folds: 4
reviews_file: null # from `shotlab review --export`
augment: false
frames: 8
batch_size: 64
num_workers: 0
