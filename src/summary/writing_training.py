"""`python -m shotlab.summary.writing_training` remakes the net that finds writing. It needs the `onnx` package.

The net learns from generated pictures alone, in about 12 minutes on two cores.
"""

import warnings

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..core.console import track
from ..features.export import OPSET
from ..synthetic.captions import captioned, cluttered_ground
from ..video.frames import Picture
from ..video.pictures import resize
from .writing import CELL, NET

GROUNDS, GROUND_SIDE, TRAINED_SIDE = 1000, 320, 160
TRAINING_STEPS, BATCH, LEARNING_RATE = 3500, 16, 5e-3
CHANNELS, LAYER_DILATIONS = 40, (1, 2, (1, 4), 3, (1, 6))


def _layer(inputs: int, outputs: int, stride: int = 1, dilation: int | tuple[int, int] = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class WritingNet(nn.Module):
    """Pictures (batch, height, width, 3) -> the logit of writing in each cell of 8x8 pixels."""

    def __init__(self) -> None:
        super().__init__()
        layers = _layer(3, 12, 2), _layer(12, 24, 2), _layer(24, 24), _layer(24, CHANNELS, 2)
        self.strokes = nn.Sequential(*layers)
        self.context = nn.ModuleList(_layer(CHANNELS, CHANNELS, dilation=each) for each in LAYER_DILATIONS)
        self.last = nn.Conv2d(CHANNELS, 1, 1)

    def forward(self, pictures: Tensor) -> Tensor:
        state = self.strokes(pictures.float().permute(0, 3, 1, 2) / 128 - 1)
        for layer in self.context:
            state = state + layer(state)
        logits: Tensor = self.last(state)
        return logits[:, 0]


def _example(random: np.random.Generator, grounds: list[Picture]) -> tuple[Picture, Picture]:
    share = random.uniform(0.3, 1)
    left, top = random.uniform(0, 1 - share, 2)
    box = left, top, left + share, top + share
    ground = resize(grounds[random.integers(len(grounds))], TRAINED_SIDE, TRAINED_SIDE, box)
    tones = 255 * (np.arange(256) / 255) ** np.exp(random.normal(0, 0.5))
    return captioned(random, tones.astype(np.uint8)[ground[..., random.permutation(3)]])


def train() -> WritingNet:
    torch.manual_seed(0)
    random, net = np.random.default_rng(0), WritingNet()
    grounds = [cluttered_ground(random, GROUND_SIDE) for _ in track(range(GROUNDS), "Drawing")]
    optimizer = torch.optim.AdamW(net.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, TRAINING_STEPS)
    for _ in track(range(TRAINING_STEPS), "Training"):
        examples = [_example(random, grounds) for _ in range(BATCH)]
        pictures, lines = (torch.from_numpy(np.stack(each)) for each in zip(*examples, strict=True))
        shares = functional.avg_pool2d(lines / 255, CELL)
        optimizer.zero_grad()
        functional.binary_cross_entropy_with_logits(net(pictures), (2 * shares).clamp(max=1)).backward()
        optimizer.step()
        schedule.step()
    return net.eval()


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            train(),
            (torch.zeros((1, TRAINED_SIDE, TRAINED_SIDE, 3), dtype=torch.uint8),),
            NET,
            input_names=["pictures"],
            dynamic_axes={"pictures": {1: "height", 2: "width"}},
            opset_version=OPSET,
            dynamo=False,
        )
