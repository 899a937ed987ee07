"""The datamodules, their splits and their loaders."""
