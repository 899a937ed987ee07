"""Synthetic shot transitions, for training the shot detector."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import DataLoader

from ..core.cache.archives import Arrays
from ..core.cache.packing import Packed, pack
from ..core.console import track
from ..core.errors import ShotlabError
from ..core.splits import Member, Splits, split_by_fold
from ..nets.transition_numpy import NET_REACH
from ..shots.cues import FRAME_CUE_WIDTH
from ..shots.cues import VERSION as CUES_VERSION
from ..shots.detector import all_cues
from ..synthetic.clips import demo_shot
from ..synthetic.reels import VERSION as REELS_VERSION
from ..synthetic.reels import Thumbnails, make_reel
from ..video.folders import find_videos
from ..video.frames import THUMBNAIL, Frame, Picture
from ..video.scan import Recorder, scan
from ..video.source import Video
from ..video.writer import write_video
from .base import DataModule, Roots
from .sources import all_members, keep
from .spec import DataSpec

SHOTS_PER_REEL = 16
DEMO_REELS = 10
FOLDS, VAL_REEL_SHARE = 5, 0.2  # one fold of the videos is tested, and that share of the rest validates
WINDOW_FRAMES = 192  # frames scored in a training window


class Reels:
    """Whole reels, each (frames + 2 * NET_REACH, FRAME_CUE_WIDTH + 2): cues, then "is blank" and the label."""

    def __init__(self, reels: list[Packed]) -> None:
        self.reels = reels

    def __len__(self) -> int:
        return len(self.reels)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return {"reel": index} | unpack(self.reels[index].open())


class ReelWindows:
    def __init__(self, reels: list[Packed]) -> None:
        self.reels = [reel for reel in reels for _ in range(reel.shape[0] // WINDOW_FRAMES)]

    def __len__(self) -> int:
        return len(self.reels)

    def __getitem__(self, draw: tuple[int, int]) -> dict[str, Any]:
        reel, length = self.reels[draw[0]].open(), WINDOW_FRAMES + 2 * NET_REACH
        start = draw[1] % (len(reel) - length + 1)
        return unpack(reel[start : start + length])


def unpack(rows: NDArray[np.float16]) -> dict[str, Any]:
    blank, labels = rows[NET_REACH:-NET_REACH, -2:].T
    return {"cues": rows[:, :-2].astype(np.float32), "blank": blank > 0, "labels": labels.astype(np.int64)}


class UnlabelledVideos:
    def __init__(self, videos: list[Member[Path]]) -> None:
        self.videos = videos

    def __len__(self) -> int:
        return len(self.videos)

    def __getitem__(self, index: int) -> dict[str, Any]:
        video = self.videos[index]
        cues, blank = all_cues(_thumbnails(video.item))
        return {"reel": index, "name": video.name, "cues": cues, "blank": blank[NET_REACH:-NET_REACH]}


class Transitions(DataModule):
    """Reels spliced from generated shots and, if `root` is a folder, from its videos too.

    Args:
        root: None, or a folder of videos that are one shot each. They are split by video.
        reels: how many to train on. A tenth as many are made for validation, and for the test.
    """

    task = "shots"
    splits: Splits[Packed]

    def __init__(self, root: Roots | None, reels: int = 600, **shared: Any) -> None:
        super().__init__([] if root is None else root, **shared)
        self.only_predicts = root == []
        self.reels = min(reels, DEMO_REELS) if self.demo else reels

    def write_demo(self, root: Path) -> None:
        for number in range(FOLDS):
            write_video(root / f"shot{number}.mp4", demo_shot(number, 48), 24)

    def _list(self, root: Path, labelled: bool) -> list[Member[Path]]:
        if not (found := find_videos([root])):
            raise ShotlabError(f"{root}: found no video. Add some, or set datamodule.root=null.")
        return [Member(video.relative_to(root).as_posix(), video) for video in found]

    def read(self) -> DataSpec:
        def check(video: Video) -> str:
            scan(video, _Thumbnails())
            return video.digest

        def identify(video: Path) -> list[str]:
            return [digests[video]]

        sources = self.sources
        parts = sources.divide(
            self._list,
            lambda videos, root: split_by_fold(videos, 0, FOLDS, VAL_REEL_SHARE, f"videos in {root}"),
        )
        digests = sources.read_videos((video.item for video in all_members(parts)), check, "Reading videos")
        parts = sources.settle(keep(parts, digests.__contains__), identify, identify)
        sources.require(parts, "video")
        self.unlabelled, held = parts["predict"], max(self.reels // 10, 1)
        if not self.only_predicts:
            seeds = {
                "train": range(2 * held, 2 * held + self.reels),
                "val": range(held),
                "test": range(held, 2 * held),
            }
            reels = {name: self._reels(seeds[name], [v.item for v in parts[name]]) for name in seeds}
            self.splits = Splits(**reels)
        return DataSpec({"cues": [FRAME_CUE_WIDTH]}, demo=self.demo, **sources.declared())

    def _reels(self, seeds: range, videos: list[Path]) -> list[Packed]:
        clips = cache(lambda: [_thumbnails(video) for video in videos])
        versions = REELS_VERSION, CUES_VERSION, _Thumbnails().key

        def make(seed: int) -> NDArray[np.float16]:
            thumbnails, labels = make_reel(seed, SHOTS_PER_REEL, clips())
            cues, blank = all_cues(thumbnails)
            return np.column_stack([cues, blank, np.pad(labels, NET_REACH)]).astype(np.float16)

        return [
            pack(("reel", seed, SHOTS_PER_REEL, versions), videos, partial(make, seed))
            for seed in track(seeds, "Splicing reels")
        ]

    def train_dataloader(self) -> DataLoader[Any]:
        return self.training_loader(ReelWindows(self.splits.train))

    def val_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(Reels(self.splits.val), whole=True)

    def test_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(Reels(self.splits.test), whole=True)

    def predict_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(UnlabelledVideos(self.unlabelled), whole=True)


class _Thumbnails(Recorder):
    with_thumbnails = True

    def __init__(self) -> None:
        super().__init__("thumbnails", THUMBNAIL)
        self.pictures: list[Picture] = []

    def see(self, frame: Frame) -> None:
        assert frame.thumbnail is not None
        self.pictures.append(frame.thumbnail)

    def arrays(self) -> Arrays:
        return {"thumbnails": np.stack(self.pictures)}


def _thumbnails(path: Path) -> Thumbnails:
    archive = scan(Video.at(path), _Thumbnails())
    return archive.arrays["thumbnails"]
