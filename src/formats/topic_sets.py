"""Clips that each have a class: class folders, UCF101, HMDB51, the lists of TRN's reference code, or VCDB."""

import re
from collections import defaultdict
from dataclasses import dataclass
from math import inf
from pathlib import Path, PureWindowsPath

from ..core.errors import ShotlabError
from ..core.files import folded, read_lines
from ..core.spans import Span
from ..core.splits import SPLITS, Member
from ..video.folders import find_videos
from ..video.pictures import PICTURE_SUFFIXES
from .action_lists import ListedClip, read_official_split, source_in_name
from .labels import Line, Place, read_fields, whole_number
from .split_files import SPELLINGS
from .vcdb import read_vcdb

LIST_NAME = re.compile(r"(?:.*[_.-])?(train|val|test)(?:ing|idation|list)?(?:[_.-].*)?\.(?:txt|csv)")
CLASS_FILES = ("category.txt", "categories.txt", "classes.txt")


@dataclass(frozen=True)
class LabelledSpan(Span):
    """A span of a video that shows its class. `place` is the line that gave it, if one did."""

    place: Place | None = None


@dataclass(frozen=True)
class TopicVideo:
    """A video with its class. Where `frames` is given, `path` is a folder whose first pictures are one clip."""

    path: Path
    topic: str
    spans: tuple[LabelledSpan, ...] = (LabelledSpan(0, inf),)
    frames: int | None = None

    def pictures(self) -> list[Path]:
        """The clip's picture files, in the order of the numbers in their names."""
        if not self.path.is_dir():
            raise ShotlabError(f"{self.path}: no such folder. Add it, or remove its line.")
        found = [path for path in self.path.glob("[!.]*") if path.suffix.lower() in PICTURE_SUFFIXES]
        if len(found) < (self.frames or 1):
            raise ShotlabError(
                f"{self.path}: has {len(found)} of its {self.frames} frames. Extract it again."
            )
        found.sort(key=lambda path: ([int(n) for n in re.findall("[0-9]+", path.stem)], path.name))
        return found[: self.frames]


@dataclass(frozen=True)
class TopicSet:
    """A set's videos and the names of its classes, which are in the order of their numbers."""

    topics: list[str]
    videos: list[Member[TopicVideo]]


def is_vcdb(root: Path) -> bool:
    return (root / "annotation").is_dir()


def read_topic_set(root: Path, fold: int = 0) -> TopicSet:
    """Read a set in whichever layout it has. `fold` chooses among the official splits, if there are several."""
    if is_vcdb(root):
        return _read_vcdb(root)
    if (official := read_official_split(root, fold)) is not None:
        return _read_official(root, official)
    lists: dict[str, Path] = {}
    for path in sorted(root.glob("[!.]*")):
        match = LIST_NAME.fullmatch(path.name.lower())
        if match and (other := lists.setdefault(match[1], path)) != path:
            raise ShotlabError(
                f"{root}: has two lists for {match[1]}, {other.name} and {path.name}. Keep one."
            )
    return _read_lists(root, lists) if "train" in lists or "test" in lists else _read_class_folders(root)


def _read_vcdb(root: Path) -> TopicSet:
    copies, spans = read_vcdb(root), defaultdict(list)
    for pair in copies.pairs:
        for side in (pair.a, pair.b):
            spans[side.video].append(LabelledSpan(side.start_s, side.end_s, pair.place))
    videos = [
        Member(f"{topic}/{video.name}", TopicVideo(video, topic, tuple(spans[video])))
        for topic, videos in copies.topics.items()
        for video in videos
    ]
    return TopicSet(list(copies.topics), videos)


def _read_official(root: Path, clips: list[ListedClip]) -> TopicSet:
    """Find the listed clips in class folders at any depth, and in any letter case: UCF101's lists differ in one."""
    on_disk = {folded(f"{video.parent.name}/{video.name}"): video for video in find_videos([root])}
    if not any(folded(clip.name) in on_disk for clip in clips):
        raise ShotlabError(f"{root}: holds none of the videos that its lists name. Unpack them there.")
    topics, videos = dict[str, str](), []
    for clip in clips:
        path = on_disk.get(folded(clip.name), root / clip.name)
        topic = topics.setdefault(folded(path.parent.name), path.parent.name)
        video = TopicVideo(path.resolve(), topic)
        videos.append(Member(clip.name, video, clip.split, source_in_name(clip.name)))
    return TopicSet(sorted(topics.values()), videos)


def _read_class_folders(root: Path) -> TopicSet:
    """Read a set that is laid out as `<class>/<video>` or `<split>/<class>/<video>`."""
    videos = []
    for video in find_videos([root]):
        folders = video.relative_to(root).parts[:-1]
        first = folded(folders[0]) if len(folders) > 1 else ""
        split = SPELLINGS.get(first, first if first in SPLITS else None)
        if not folders:
            raise ShotlabError(f"{video}: is in no class's folder. Move it into one.")
        name = video.relative_to(root).as_posix()
        topic = folders[bool(split)]
        videos.append(Member(name, TopicVideo(video.resolve(), topic), split, source_in_name(name)))
    if not videos:
        raise ShotlabError(
            f"{root}: found no clips. Expected a folder of videos for each class, VCDB's layout, or train.txt."
        )
    return TopicSet(sorted({video.item.topic for video in videos}), videos)


def _read_lists(root: Path, lists: dict[str, Path]) -> TopicSet:
    """Read lines of `folder_of_frames frame_count class_number`. The folders lie in the root, or one level down."""

    def is_clip(fields: list[str]) -> bool:
        return len(fields) > 2 and all(whole_number(field) is not None for field in fields[-2:])

    class_file = next((path for path in sorted(root.iterdir()) if path.name.lower() in CLASS_FILES), None)
    names = [name for line in read_lines(class_file) if (name := line.strip())] if class_file else None
    lines = [(split, line) for split, path in lists.items() for line in read_fields(path, is_clip)]
    if names == []:
        raise ShotlabError(f"{class_file}: names no class. Give one a line, or remove the file.")
    if empty := lists.keys() - {split for split, _ in lines}:
        raise ShotlabError(f"{lists[empty.pop()]}: lists no clip. Expected lines such as `clip_1 30 0`.")
    first = PureWindowsPath(" ".join(lines[0][1].fields[:-2])).as_posix()
    homes = root, *sorted(path for path in root.glob("[!.]*") if path.is_dir())
    home = next((folder for folder in homes if (folder / first).is_dir()), root)
    videos, topics = dict[str, Member[TopicVideo]](), dict[int, str]()
    for split, line in lines:
        name, frames, number = _clip_of(line, names)
        if name in videos:
            raise line.error(f"{name} is also listed for {videos[name].split}. Keep one.")
        topics[number] = names[number] if names else f"class {number}"
        videos[name] = Member(name, TopicVideo(home / name, topics[number], frames=frames), split)
    return TopicSet([topics[number] for number in sorted(topics)], list(videos.values()))


def _clip_of(line: Line, names: list[str] | None) -> tuple[str, int, int]:
    if len(line.fields) < 3:
        raise line.error("expected a folder of frames, their count and a class number, as in `clip_1 30 0`.")
    frames, number = map(line.integer, line.fields[-2:])
    if frames < 1 or not 0 <= number < (len(names) if names else inf):
        limit = f" up to {len(names) - 1}" if names else ""
        raise line.error(f"expected one frame or more, and a class number from 0{limit}. Correct it.")
    return " ".join(line.fields[:-2]).replace("\\", "/"), frames, number
