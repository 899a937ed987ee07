_target_: shotlab.datamodules.transitions.Transitions
root: null # generated shots only; or a folder of single-shot videos to mix in
reels: 600
batch_size: 32
num_workers: 0
