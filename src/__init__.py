"""Shots, scenes, copies, summaries and concepts in edited video.

Each command is a function here. `__init__.pyi` lists them, and each is imported on first use, since some need torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
