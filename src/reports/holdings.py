"""A library's files, its groups and a check's results, as tables for people to read."""

from typing import TYPE_CHECKING

from ..core.files import Table
from ..core.spans import total_s
from ..library.files import FileFacts

if TYPE_CHECKING:
    from ..copies.find import Copies
    from ..copies.intake import CheckedVideo, Intake

SHOWN_OF_A_CHECKSUM = 12


def file_row(file: FileFacts) -> dict[str, object]:
    return {
        "video": str(file.video),
        "resolution": f"{file.width}x{file.height}",
        "seconds": f"{file.duration_s:.1f}",
        "codec": file.codec,
        "kbit/s": file.bit_rate and round(file.bit_rate / 1e3),
        "HDR": file.hdr,
        "sound": file.sound,
        "MB": file.size / 1e6,
        "checksum": file.checksum and file.checksum[:SHOWN_OF_A_CHECKSUM],
        "damaged": "damaged" if file.damage else None,
        "offline": "offline" if file.offline else None,
    }


def group_rows(copies: Copies) -> Table:
    """A row for each file of each group of duplicates. The file to keep stands first in its group."""
    facts = {file.video: file for file in copies.files}
    groups = zip(copies.groups, copies.keep, copies.keep_reasons, strict=True)
    return [
        {"group": number} | file_row(facts[path]) | {"keep": reason if path == keep else None}
        for number, (group, keep, reason) in enumerate(groups, 1)
        for path in sorted(group, key=lambda path: path != keep)
    ]


def intake_rows(intake: Intake) -> Table:
    offline = {file.video for file in intake.files if file.offline}

    def best_match(video: CheckedVideo) -> dict[str, object]:
        if not video.matches:
            return {}
        match = min(video.matches, key=lambda match: (total_s(match.only_a), match.b in offline))
        notes = {
            "identical": match.identical,
            "offline": match.b in offline,
            "unchecked": match.kind == "unchecked",
            "other sound": match.sound == "different",
            f"{total_s(match.only_a):.1f} s are new": bool(match.only_a),
            f"{len(video.matches) - 1} more": len(video.matches) > 1,
        }
        summary = ", ".join(note for note, holds in notes.items() if holds)
        return {"in the library": str(match.b), "note": summary}

    return [
        {"video": str(video.video), "status": video.status} | best_match(video) for video in intake.videos
    ]
