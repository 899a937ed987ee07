# @package _global_
# TRN as an embedding: it trains on some topics, and retrieves clips of the others.
defaults:
  - trn

datamodule:
  split_by: topic
monitor:
  metric: val/mAP_other_videos
  mode: max
