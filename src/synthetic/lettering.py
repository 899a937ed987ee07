"""Writing as a thumbnail shows it: slides and title cards, where new text is a new shot, and subtitles, where not."""

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from .footage import log_uniform, normal

HEIGHT, LETTERING_WIDTH = 72, 128


def _write_line(
    random: Generator, ink: Tensor, top: int, height: int, left: int | None, longest: int
) -> None:
    """Draw a line of words into `ink`, as bars of uneven strength. With no `left`, the line is centred."""
    length = int(random.integers(longest // 3, longest))
    start = (LETTERING_WIDTH - length) // 2 if left is None else left
    line = ink[top : top + height, start : start + length]
    letters = torch.from_numpy(random.random(line.shape[1], "float32"))
    line.copy_((letters > 0.15) * (0.25 + 0.4 * letters))


def _shrunk(pictures: Tensor, size: tuple[int, int]) -> Tensor:
    return functional.adaptive_avg_pool2d(pictures, size[::-1])


class Deck:
    """Slides of one design."""

    def __init__(self, random: Generator) -> None:
        is_dark = random.random() < 0.35
        self.paper = (0.05 if is_dark else 0.92) + 0.06 * normal(random, 3, 1, 1).clamp(-1, 1)
        self.paper = self.paper.expand(3, HEIGHT, LETTERING_WIDTH).clone()
        grey = random.uniform(0.7, 1) if is_dark else random.uniform(0, 0.3)
        self.colour = torch.full((3, HEIGHT, LETTERING_WIDTH), grey)
        self.left = None if random.random() < 0.3 else int(random.integers(4, 20))
        self.top = 3 if self.left is not None else int(random.integers(6, 24))
        self.leading, self.longest = int(random.integers(2, 6)), int(random.integers(50, 105))
        self.weight = log_uniform(random, 0.35, 1.2)
        self.shows_speaker = random.random() < 0.2
        self.line_height, self.title_height = int(random.integers(2, 5)), int(random.integers(3, 8))
        if self.left is not None and random.random() < 0.5:
            self.paper[:, : self.title_height + 6] = torch.from_numpy(random.uniform(0, 0.6, (3, 1, 1)))
            self.colour[:, : self.title_height + 6] = 1

    def slide(self, random: Generator, frames: int, size: tuple[int, int]) -> Tensor:
        """One slide as (frames, 3, height, width). Its last line may come later, as a further point does."""
        ink = torch.zeros(HEIGHT, LETTERING_WIDTH)
        _write_line(random, ink, self.top, self.title_height, self.left, self.longest)
        top, step = self.top + self.title_height + 7, self.line_height + self.leading
        for line in range(top, HEIGHT - step, step)[: random.integers(2, 9)]:
            earlier = ink.clone()
            _write_line(random, ink, line, self.line_height, self.left, self.longest)
        pages = [torch.lerp(self.paper, self.colour, self.weight * each) for each in (earlier, ink)]
        states = _shrunk(torch.stack(pages), size)
        complete_from = int(random.integers(frames)) if random.random() < 0.25 else 0
        return states[(torch.arange(frames) >= complete_from).long()]


def subtitle(random: Generator, video: Tensor) -> Tensor:
    """Draw changing subtitles onto a video (frames, 3, height, width), in place."""
    frames, _, height, width = video.shape
    line_height, colour = int(random.integers(3, 7)), float(random.random() < 0.85)
    top, start = HEIGHT - line_height - int(random.integers(2, 10)), 0
    top = int(random.integers(9, 16)) if random.random() < 0.2 else top
    while start < frames:
        ink, end = torch.zeros(HEIGHT, LETTERING_WIDTH), start + int(log_uniform(random, 10, 70))
        for line in range(random.choice([0, 1, 1, 2])):
            _write_line(random, ink, top - line * (line_height + 1), line_height, None, 110)
        video[start:end] += (colour - video[start:end]) * _shrunk(ink[None], (width, height))
        start = end
    return video
