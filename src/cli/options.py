"""Arguments that several commands share."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

from typer import Argument, Option

from ..core.errors import ShotlabError

Videos = Annotated[
    list[Path], Argument(metavar="PATH...", help="Video files, or folders of them.", readable=False)
]
AsJson = Annotated[bool, Option("--json", help="Print JSON in place of a table.")]
Checkpoint = Annotated[
    Path | None, Option(metavar="FILE", help="Use this trained model in place of the default.")
]
Nets = Annotated[
    list[str] | None,
    Option(
        "--net",
        metavar="CLASS",
        help="The checkpoint's net, as in my_package.MyNet, if no installed package offers it. Repeatable.",
    ),
]
Backbone = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="mobilenet (the default), resnet18, resnet50, vgg19, dinov2, a hub name or a folder.",
    ),
]
SegmentFiles = Annotated[
    list[Path] | None,
    Option(
        "--out",
        metavar="FILE",
        help="Also write a .csv, .edl, .html, .json, .otio or .vtt file. {name} gives a file per video. Repeatable.",
    ),
]
ClipFolder = Annotated[
    Path | None, Option("--split", metavar="DIR", help="Also cut the video into clips there.")
]
ChosenClips = Annotated[
    str | None, Option("--only", metavar="NUMBERS", help="With --split: cut only these, as in 2,5-8.")
]
CopyClips = Annotated[
    bool, Option("--copy", help="With --split: do not re-encode. Clips then start at key frames.")
]
Library = Annotated[Path, Option(metavar="DIR", help="The library's folder.")]
MinScore = Annotated[float, Option(metavar="X", help="From 0, which lists every candidate, to 1.")]
ReportFiles = Annotated[
    list[Path] | None, Option("--out", metavar="FILE", help="Also write a .csv or .json file. Repeatable.")
]
Shard = Annotated[
    str | None, Option(metavar="K/N", help="Take part K of N, counted from 0, as a job of an array does.")
]


def register_nets(paths: list[str] | None) -> None:
    for path in paths or []:
        from ..nets.registry import register_net  # it imports torch, which most commands do without

        register_net(path)


def one_or_several(paths: list[Path]) -> Path | list[Path]:
    """The only path, or else the list, so that a single file gives its own result and not a list of one."""
    return paths[0] if len(paths) == 1 else paths


def parse_shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d+)/(\d+)", text)):
        raise ShotlabError(f"--shard {text} is not a part of a whole. Write it as in 0/4.")
    return int(match[1]), int(match[2])


def parse_region(text: str | None) -> tuple[float, float, float, float] | None:
    if text is None:
        return None
    try:
        left, top, right, bottom = map(float, text.split(","))
    except ValueError:
        raise ShotlabError(f"--region {text} is not four numbers. Write it as in 0,0,1,0.8.") from None
    return left, top, right, bottom


@dataclass(frozen=True)
class Splitting:
    """What --split, --only and --copy ask for."""

    folder: Path | None
    only: set[int] | None
    copy: bool

    @classmethod
    def parse(cls, folder: Path | None, only: str | None, copy: bool) -> Self:
        if not folder and (copy or only is not None):
            raise ShotlabError("--only and --copy say how to cut clips. Add --split DIR.")
        return cls(folder, None if only is None else _parse_numbers(only), copy)


def _parse_numbers(text: str) -> set[int]:
    numbers: set[int] = set()
    for part in comma_list(text) or [""]:
        match = re.fullmatch(r"([0-9]{1,6})(?:\s*-\s*([0-9]{1,6}))?", part)
        if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]):
            raise ShotlabError(f"--only {text} is not a list of numbers from 1. Write it as in 2,5-8.")
        numbers.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return numbers


def comma_list(text: str) -> list[str]:
    return list(dict.fromkeys(part.strip() for part in text.split(",") if part.strip()))
