_target_: scene_transformer.VideoFolder
root: ???
backbone: ${backbone}
