"""What there is to review: a row for each pair of videos and each hit, and the files and groups that they name."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..copies.groups import list_groups
from ..copies.matches import Match, list_matches
from ..copies.pipeline import compare_library
from ..core.pages import data_url
from ..core.spans import Span
from ..library.comparisons import Segment
from ..library.damage import refuse_damage
from ..library.decisions import Decisions, Subject
from ..library.store import Store
from ..search.hits import Hit
from ..search.template_search import reviewed_hits

REVIEWED_TABLES = ["settings", "videos", "files", "details"]
REVIEWED_TABLES += ["comparisons", "decisions", "templates", "examples"]


class Rows:
    """The rows of a review. A decision is about content, so files with the same bytes share one row."""

    def __init__(self, store: Store, min_score: float) -> None:
        refuse_damage(store, REVIEWED_TABLES)
        self.files, templates = store.files.all(), store.templates.all()
        findings = compare_library(store, self.files, min_score)
        self.number_of = {file.path: number for number, file in enumerate(self.files)}
        found: list[tuple[Subject, Match | Hit]] = [
            *list_matches(findings, store.decisions(), every_pair=True),
            *reviewed_hits(store, templates, min_score),
        ]
        by_subject: dict[Subject, Match | Hit] = {}
        for subject, item in found:
            earlier = by_subject.setdefault(subject, item)
            if earlier is not item and self._offline_sides(item) < self._offline_sides(earlier):
                by_subject[subject] = item
        self.items = list(by_subject.items())
        self.pictures = [[template.key, data_url(template.thumbnail)] for template in templates]
        self.groups = list_groups(findings)
        self._about_same_videos: dict[tuple[str, str], list[int]] = defaultdict(list)
        for number, subject in enumerate(by_subject):
            self._about_same_videos[subject.a, subject.b].append(number)

    def _offline_sides(self, item: Match | Hit) -> int:
        paths = [item.a, item.b] if isinstance(item, Match) else [item.video]
        return sum(self.files[self.number_of[path]].shown.offline for path in paths)

    def for_page(self, decisions: Decisions) -> dict[str, Any]:
        """The page's data. Rows and groups name files by their places in `files`."""
        rows: list[dict[str, Any]] = [
            self._row(subject, item) | {"decision": decisions.verdict(subject)}
            for subject, item in self.items
        ]
        groups = [
            {
                "files": [self.number_of[file.path] for file in group],
                "keep": self.number_of[keep.path],
                "reason": reason,
            }
            for group, keep, reason in self.groups
        ]
        named = {self.files[row[side]].video for row in rows for side in "ab" if side in row}
        files = [
            vars(file.shown)
            | {"damage": bool(file.shown.damage)}
            | {"video": str(file.path), "offline": not file.is_unchanged(), "content": file.video}
            if file.video in named
            else None
            for file in self.files
        ]
        return {"rows": rows, "groups": groups, "files": files, "pictures": self.pictures}

    def _row(self, subject: Subject, item: Match | Hit) -> dict[str, Any]:
        """A match or a hit as the page reads it. A segment is a's start and end, and then b's."""
        if isinstance(item, Hit):
            found = {"template": subject.a, "b": self.number_of[item.video], "score": item.score}
            return found | {"kind": "template", "segments": [[0, 0, item.start_s, item.end_s]]}
        return {
            "a": self.number_of[item.a],
            "b": self.number_of[item.b],
            "score": item.score,
            "kind": "identical" if item.identical else item.kind,
            "sound": item.sound,
            "segments": _times(item.segments),
            "only": {"a": _times(item.only_a), "b": _times(item.only_b)},
        }

    def decide(self, store: Store, number: int, accepted: bool | None) -> None:
        """Save the decision on a row. An earlier one may span several of today's hits, and the others keep it."""
        before = store.decisions()
        self._save(before, number, accepted)
        after, subject = store.decisions(), self.items[number][0]
        for other in self._about_same_videos[subject.a, subject.b]:
            verdict = before.verdict(self.items[other][0])
            if other != number and verdict and not after.verdict(self.items[other][0]):
                self._save(after, other, verdict == "accepted")

    def _save(self, decisions: Decisions, number: int, accepted: bool | None) -> None:
        subject, item = self.items[number]
        detail = asdict(item)
        if isinstance(item, Match):
            detail |= {"a_digest": self._digest(item.a), "b_digest": self._digest(item.b)}
        decisions.save(subject, accepted, detail)

    def _digest(self, path: Path) -> str:
        return self.files[self.number_of[path]].digest


def _times(spans: list[Segment] | list[Span]) -> list[list[float]]:
    """Each span's times. `astuple` would take most of the time that a long page needs."""
    return [list(vars(span).values()) for span in spans]
