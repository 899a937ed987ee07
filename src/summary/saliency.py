"""What must stay whole in a keyframe: where DINOv2 looks, and the people and animals that DETR finds."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from ..features.backbones import IMAGENET, inference, inference_device, load_transformer, loading
from ..video.frames import Picture
from ..video.pictures import resize

SALIENCY_MODEL = "facebook/dinov2-small"
SALIENT = 50  # of 255
PATCHES = 16 * 26
SURE = 0.7


def saliency_maps(pictures: Sequence[Picture]) -> list[NDArray[np.uint8]]:
    """The class token's last attention, at each picture's size."""
    from transformers import AutoModel

    device = inference_device()
    with loading(SALIENCY_MODEL) as folder:
        model = load_transformer(AutoModel, folder).to(device)
    model.set_attn_implementation("eager")  # the fused kernel returns no weights
    mean, spread = (torch.tensor(values) for values in IMAGENET.values())
    patch, maps = model.config.patch_size, []
    for picture in pictures:
        height, width = picture.shape[:2]
        rows = max(round((PATCHES * height / width) ** 0.5), 2)
        columns = max(PATCHES // rows, 2)
        pixels = (torch.from_numpy(resize(picture, columns * patch, rows * patch)) / 255 - mean) / spread
        with inference(device):
            output = model(pixels[None].permute(0, 3, 1, 2).to(device), output_attentions=True)
        attention = output.attentions[-1][0, :, 0, -rows * columns :]
        looks = attention.float().mean(0).view(rows, columns).cpu().numpy()
        looks = ndimage.median_filter(looks, 3)  # single background patches draw attention as scratch space
        low, high = np.quantile(looks, [0.5, 0.98])
        levels = (255 * (looks - low) / (high - low + 1e-9)).clip(0, 255).astype(np.uint8)
        maps.append(resize(levels, width, height))
    return maps


def protection(saliency: NDArray[np.uint8], boxes: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Salient pixels, with holes filled, and each person's whole box.

    Args:
        boxes: (count, 6): whether it is a person, the confidence, and the four sides as shares.
    """
    height, width = saliency.shape
    mask: NDArray[np.bool_] = ndimage.binary_fill_holes(
        ndimage.maximum_filter(saliency > SALIENT, max(height // 20, 1))
    )
    for person, confidence, left, top, right, bottom in boxes:
        box = np.s_[round(top * height) : round(bottom * height), round(left * width) : round(right * width)]
        # Another object's box counts if it is mostly salient, as an animal's is and a table's is not.
        if confidence >= SURE and mask[box].size and (person or mask[box].mean() > 0.5):
            mask[box] = True
    return mask
