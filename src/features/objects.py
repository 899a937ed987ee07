"""Boxes around COCO objects."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray

from ..video.frames import Picture
from .backbones import IMAGENET, inference, inference_device, load_transformer, loading


@dataclass(frozen=True)
class Detections:
    """`boxes` is (count, 4): left, top, right and bottom, as shares of the picture."""

    names: list[str]
    scores: NDArray[np.float32]
    boxes: NDArray[np.float32]


class ObjectDetector:
    """A DETR-style model from transformers, such as DETR or YOLOS."""

    def __init__(self, source: str) -> None:
        from transformers import AutoModelForObjectDetection

        self.device = inference_device()
        with loading(source) as folder:
            self.model = load_transformer(AutoModelForObjectDetection, folder)
        self.model.to(self.device, memory_format=torch.channels_last)
        names = dict(sorted(self.model.config.id2label.items()))
        self.names = {number: name for number, name in names.items() if name != "N/A" and number}

    def detect(self, picture: Picture, least_score: float = 0.5) -> Detections:
        mean, spread = (torch.tensor(values, device=self.device) for values in IMAGENET.values())
        with inference(self.device):
            pixels = (torch.tensor(picture, device=self.device) / 255 - mean) / spread
            output = self.model(pixel_values=pixels[None].permute(0, 3, 1, 2))
            scores, classes = output.logits[0].float().softmax(-1)[:, list(self.names)].max(-1)
            kept = scores >= least_score
            centres, sizes = output.pred_boxes[0, kept].float().chunk(2, dim=1)
            boxes = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=1).clamp(0, 1)
        names = list(self.names.values())
        return Detections(
            [names[n] for n in classes[kept].tolist()], scores[kept].cpu().numpy(), boxes.cpu().numpy()
        )


@cache
def load_detector(source: str) -> ObjectDetector:
    return ObjectDetector(source)
