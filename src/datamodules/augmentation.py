"""Changing training clips at random, a batch at a time, on the device.

An augmentation takes bytes (clips, frames, 3, height, width). It returns bytes, or floats from 0 to 1.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torchvision.transforms import v2

Augmentation = Callable[[Tensor], Tensor]

MIDDLE_GREY = 128


class EachClip:
    """Applies torchvision's transforms with a new draw for each clip. They draw once for all that they are given."""

    def __init__(self, transforms: Sequence[Augmentation]) -> None:
        self.transform = v2.Compose(list(transforms))

    def __call__(self, clips: Tensor) -> Tensor:
        return torch.stack([self.transform(clip) for clip in clips])


class CropAndLight:
    """Another framing and another light for each clip, the same in all its frames. Directions stay as they are.

    Args:
        least_area: the smallest share of the picture that a crop keeps.
        stretch: the most by which a crop changes the picture's shape.
        brightness, contrast: the most by which each changes, as a share.
        mirror: the chance of a mirror image, for classes that have no left and right.
    """

    def __init__(
        self,
        least_area: float = 0.7,
        stretch: float = 1.15,
        brightness: float = 0.2,
        contrast: float = 0.2,
        mirror: float = 0,
    ) -> None:
        self.areas, self.shapes = (least_area, 1.0), (1 / stretch, stretch)
        self.brightness, self.contrast, self.mirror = brightness, contrast, mirror

    def __call__(self, clips: Tensor) -> Tensor:
        crop = v2.RandomResizedCrop(clips.shape[-2:], self.areas, self.shapes)
        reframe = v2.Compose([crop, v2.RandomHorizontalFlip(self.mirror)])
        brightness, contrast = 2 * torch.rand(2, len(clips)) - 1
        slopes = (1 + self.brightness * brightness) * (1 + self.contrast * contrast)
        offsets = -MIDDLE_GREY * self.contrast * contrast
        edited = torch.empty_like(clips)
        # A clip at a time stays in a CPU's cache, and is large enough to fill a GPU.
        for number, (slope, offset) in enumerate(zip(slopes.tolist(), offsets.tolist(), strict=True)):
            edited[number] = reframe(clips[number]).float().mul_(slope).add_(offset + 0.5).clamp_(0, 255)
        return edited


def augmented(frames: Tensor, augmentation: Augmentation) -> Tensor:
    """Apply an augmentation to frames as batches hold them: (clips, frames, height, width, 3)."""
    edited: Tensor = v2.functional.to_dtype(augmentation(frames.movedim(-1, 2)), torch.uint8, scale=True)
    return edited.movedim(2, -1)
