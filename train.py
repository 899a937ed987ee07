"""Train and evaluate a model: `python train.py experiment=scenes datamodule=bbc datamodule.root=DIR`."""

from shotlab.training.entry import main

if __name__ == "__main__":
    main()
