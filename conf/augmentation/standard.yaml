# It changes no label: nothing is mirrored or reversed.
_target_: shotlab.datamodules.augmentation.CropAndLight
least_area: 0.7
stretch: 1.15
brightness: 0.2
contrast: 0.2
mirror: 0
