"""Reels: shots joined by cuts, dissolves, fades and wipes, with a label for every frame."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ..video.frames import THUMBNAIL
from .footage import Setting, disturb, film_shot, held_frames, log_uniform
from .lettering import Deck, subtitle
from .weather import add_weather

NONE, CUT, GRADUAL = 0, 1, 2
KINDS = {"cut": 0.6, "dissolve": 0.25, "fade": 0.12, "wipe": 0.03}
VERSION = 2  # of what a seed generates
LEAST_GRADUAL = 3  # frames; a shorter mix is labelled as a cut
# A jump counts as a cut if it is this many times any step near it, and at least this large.
JUMP_OVER_STEPS, LEAST_JUMP_CUT = 2.2, 3.5 / 255
Thumbnails = NDArray[np.uint8]
Labels = NDArray[np.int64]


def make_reel(seed: int, shots: int, clips: Sequence[Thumbnails] = ()) -> tuple[Thumbnails, Labels]:
    """Thumbnails (frames, 18, 32, 3) and labels (frames,). A cut is marked on the frame after it.

    Args:
        clips: real single shots, which stand in for half of the generated ones.
    """
    random = np.random.default_rng(seed)
    if is_action := random.random() < 0.2:  # many short shots of few places, with quick motion
        shots *= 2
    kinds = random.choice(list(KINDS), shots - 1, p=list(KINDS.values()))
    kinds[random.random(len(kinds)) < 0.7 * is_action] = "cut"
    overlaps = [0, *(0 if kind == "cut" else int(log_uniform(random, 2.5, 60)) for kind in kinds), 0]
    setting, deck, tail = Setting.draw(random), None, torch.empty(0)
    pieces, labels = [], list[int]()
    for number in range(shots):
        lead, trail = overlaps[number : number + 2]
        steady = int(log_uniform(random, 4, 20) if random.random() < 0.15 else random.integers(20, 90))
        steady = max(steady // 2, 4) if is_action else steady
        if random.random() < (0.85 if lead and not deck else 0.3 if deck or is_action else 0.6):
            setting, deck = Setting.draw(random), Deck(random) if random.random() < 0.06 else None
        frames, jump = lead + steady + trail, None
        if deck:
            shot = _slide(random, deck, setting, frames)
        elif random.random() < 0.08:
            shot = _cartoon(random, setting, frames)
        elif steady >= 20 and not is_action and random.random() < 0.22:
            shot, jump = _jump_cut(random, setting, frames, lead + int(random.integers(6, steady - 6)))
        else:
            shot = _shot(random, setting, frames, clips, speed=int(random.integers(1, 4)) if is_action else 1)
        mix = _join(random, kinds[number - 1], tail, shot[:lead]) if lead else shot[:0]
        start = len(labels)
        labels += [GRADUAL if len(mix) >= LEAST_GRADUAL else NONE] * len(mix) + [NONE] * steady
        if number and len(mix) < LEAST_GRADUAL:
            labels[start + len(mix) // 2] = CUT
        if jump:
            labels[start + len(mix) + jump - lead] = CUT
        pieces += [mix, shot[lead : lead + steady]]
        tail = shot[lead + steady :]
    video, labelled = _broadcast(random, torch.cat(pieces), np.array(labels))
    return (video.clamp(0, 1) * 255).round().byte().permute(0, 2, 3, 1).contiguous().numpy(), labelled


def _filmed(random: Generator, setting: Setting, frames: int, tripod: bool = False) -> Tensor:
    double_size = 2 * THUMBNAIL[0], 2 * THUMBNAIL[1]
    return functional.avg_pool2d(film_shot(random, setting, frames, double_size, tripod), 2)


def _slide(random: Generator, deck: Deck, setting: Setting, frames: int) -> Tensor:
    """A shot of one slide. Some decks have the speaker in a corner."""
    slide = deck.slide(random, frames, THUMBNAIL)
    if deck.shows_speaker:
        slide[..., -6:, -8:] = functional.adaptive_avg_pool2d(_filmed(random, setting, frames, True), (6, 8))
    return slide


def _cartoon(random: Generator, setting: Setting, frames: int) -> Tensor:
    """A cartoon shot: each pose is held quite still, some for long, as a filmed figure never is."""
    is_new = torch.from_numpy(random.random(frames) < log_uniform(random, 0.04, 0.3))
    poses = _filmed(random, setting, frames, tripod=True).clamp(0, 1)
    return poses[torch.arange(frames).masked_fill(~is_new, 0).cummax(0).values]


def _jump_cut(random: Generator, setting: Setting, frames: int, jump: int) -> tuple[Tensor, int | None]:
    """A shot with a stretch taken out before frame `jump`. Where that would not show, it stays whole."""
    gap = int(random.integers(15, 60))
    whole = _filmed(random, setting, frames + gap, tripod=random.random() < 0.85).clamp(0, 1)
    if random.random() < 0.5:  # someone who sits nearly still
        slowed = torch.arange(frames + gap) / log_uniform(random, 1.5, 4)
        earlier, share = slowed.long(), slowed.frac()[:, None, None, None]
        whole = torch.lerp(whole[earlier], whole[earlier + 1], share)
    cut = torch.cat([whole[:jump], whole[jump + gap :]])
    steps = cut[jump - 5 : jump + 5].diff(dim=0).square().mean((1, 2, 3)).sqrt().sort().values
    size = (cut[jump] - cut[jump - 1]).square().mean().sqrt()
    is_visible = size > max(JUMP_OVER_STEPS * float(steps[-2]), LEAST_JUMP_CUT)
    return (cut, jump) if is_visible else (whole[:frames], None)


def _shot(
    random: Generator, setting: Setting, frames: int, clips: Sequence[Thumbnails], speed: int
) -> Tensor:
    if clips and random.random() < 0.5:
        clip = clips[int(random.integers(len(clips)))]
        there_and_back = np.concatenate([clip, clip[::-1]])
        chosen = there_and_back.take(random.integers(len(clip)) + np.arange(frames), axis=0, mode="wrap")
        video = torch.from_numpy(chosen).permute(0, 3, 1, 2) / 255
    else:
        filmed = _filmed(random, setting, speed * frames, tripod=random.random() < 0.1)
        video = add_weather(random, filmed[::speed])
    video = disturb(random, video).clamp(0, 1)
    return _letterboxed(random, video) if random.random() < 0.08 else video


def _join(random: Generator, kind: str, leaving: Tensor, coming: Tensor) -> Tensor:
    count = len(leaving)
    share = torch.linspace(0, 1, count + 2)[1:-1, None, None, None]
    if random.random() < 0.25:
        share = share * share * (3 - 2 * share)
    if kind == "dissolve":
        gamma = float(random.choice([1, 2.2], p=[0.85, 0.15]))  # mixed as code values, or as light
        mixed: Tensor = torch.lerp(leaving**gamma, coming**gamma, share) ** (1 / gamma)
        return mixed
    if kind == "wipe":
        axes = [torch.linspace(-1, 1, side) for side in leaving.shape[2:]]
        rows, columns = torch.meshgrid(*axes, indexing="ij")
        order = (rows, -rows, columns, -columns, torch.hypot(rows, columns))[random.integers(5)]
        order = (order - order.min()) / (order.max() - order.min())
        return torch.lerp(leaving, coming, ((share - order) * 20 + 0.5).clamp(0, 1))
    blank = torch.full_like(leaving, float(random.random() < 0.15))
    out, back = torch.lerp(leaving, blank, share), torch.lerp(blank, coming, share)
    halves = [(out, back), (out, back[:0]), (out[:0], back)][random.choice(3, p=[0.7, 0.15, 0.15])]
    gap = int(random.choice([0, 1, 2, 6, 12]))
    return torch.cat([halves[0], blank[:1].expand(gap, -1, -1, -1), halves[1]])


def _letterboxed(random: Generator, video: Tensor) -> Tensor:
    axis = int(random.integers(2, 4))
    bar = int(random.integers(1, video.shape[axis] // 3))
    for start in (0, video.shape[axis] - bar):
        video.narrow(axis, start, bar).zero_()
    return video


def _broadcast(random: Generator, video: Tensor, labels: Labels) -> tuple[Tensor, Labels]:
    """What happens to a whole reel: held frames, subtitles, bars, a logo, lifted blacks, grain and key frames."""
    if random.random() < 0.2:
        shown = held_frames(random, len(video), 2.5)
        cuts = shown.numpy().searchsorted(np.flatnonzero(labels == CUT))
        video, labels = video[shown], np.where(labels == CUT, NONE, labels)[shown.numpy()]
        labels[cuts[cuts < len(labels)]] = CUT
    if random.random() < 0.2:
        video = subtitle(random, video)
    if random.random() < 0.25:
        video = _letterboxed(random, video)
    if random.random() < 0.15:
        video[..., 1:3, -6:-2] = float(random.random())
    if random.random() < 0.2:
        video = video * random.uniform(0.6, 1) + random.uniform(0, 0.12)
    if random.random() < 0.3:  # scaling down leaves no noise of clean footage, and none at all of black
        return video, labels
    grain = torch.from_numpy(random.standard_normal((len(video), 1, *video.shape[2:]), dtype=np.float32))
    group = torch.arange(len(video)) // int(random.integers(10, 100))
    noise = grain * log_uniform(random, 0.0002, 0.01) + grain[group] * log_uniform(random, 0.0005, 0.008)
    return video + noise, labels
