"""A library's files, its groups, and the results of checks and audits, as tables for people to read."""

from typing import TYPE_CHECKING

from ..core.files import Table
from ..core.spans import total_s
from ..library.files import FileFacts

if TYPE_CHECKING:
    from ..copies.find import Copies
    from ..copies.intake import CheckedVideo, Intake
    from ..library.fixity import Audit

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
    def nearest_copy(video: CheckedVideo) -> dict[str, object]:
        if not video.matches:
            return {}
        notes = {
            "identical": video.matches[0].identical,
            f"that file {video.reason}": video.reason,
            f"{total_s(video.new):.1f} s are new": video.new,
            f"{len(video.matches) - 1} more": len(video.matches) > 1,
        }
        summary = ", ".join(note for note, holds in notes.items() if holds)
        return {"in the library": str(video.copy), "note": summary}

    return [{"video": str(each.video), "status": each.status} | nearest_copy(each) for each in intake.videos]


def fault_rows(audit: Audit) -> Table:
    return [
        {
            "video": str(each.video),
            "condition": each.condition,
            "good copy": str(next(iter(each.good_copies), "none")),
        }
        for each in audit.faults
    ]
