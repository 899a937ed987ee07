"""Where a datamodule's films or videos come from, and which split each falls into."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from ..core.console import messages
from ..core.errors import ShotlabError, leave_out
from ..core.files import digest
from ..core.splits import SPLITS, Member, Splits
from ..core.threads import THREADS
from ..formats.split_files import read_split_file
from ..video.batch import attempt_each
from ..video.source import Video

type Parts[Item] = dict[str, list[Member[Item]]]  # train, val, test and predict

SHOWN_NAMES = 5


@dataclass
class Sources:
    """A datamodule's folders, and how their members are split. With no `roots`, there is only data to predict.

    Attributes:
        test_root: all of it is tested. What the roots would have tested then trains too.
        split_file: replaces the roots' own splits.
        skip_bad: go on without films or videos that cannot be read.
    """

    roots: list[Path]
    test_root: Path | None = None
    predict_root: Path | None = None
    split_file: Path | None = None
    skip_bad: bool = False
    notes: list[str] = field(default_factory=list)
    identity: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return ", ".join(map(str, dict.fromkeys(self.folders())))

    def folders(self) -> list[Path]:
        return [*self.roots, *filter(None, (self.test_root, self.predict_root))]

    def note(self, text: str) -> None:
        self.notes.append(text)
        messages.print(f"warning: {text}")

    def note_left_out(self, names: Sequence[str], reason: str) -> None:
        if names:
            shown = ", ".join(names[:SHOWN_NAMES]) + (" and others" if len(names) > SHOWN_NAMES else "")
            self.note(f"left out {len(names)} {reason}: {shown}.")

    def divide[Item](
        self,
        list_members: Callable[[Path, bool], list[Member[Item]]],
        split: Callable[[list[Member[Item]], Path], Splits[Member[Item]]],
    ) -> Parts[Item]:
        """List and split the members. Each root is split on its own, so that it keeps the test set that it has alone.

        Args:
            list_members: gets a folder, and whether it has labels.
            split: for a root that states no split.
        """
        by_root = [self._named(list_members(root, True), root) for root in self.roots]
        parts: Parts[Item] = {name: [] for name in SPLITS}
        if self.split_file:
            stated = self._as_stated([member for members in by_root for member in members])
            parts = {name: [member for member in stated if member.split == name] for name in SPLITS}
        else:
            for root, members in zip(self.roots, by_root, strict=True):
                own = _own_splits(members, root, split)
                if own.test and own.test[0].split == "val":
                    self.note(f"{root.resolve().name} has no test part, so its validation part is tested.")
                parts = {name: parts[name] + getattr(own, name) for name in SPLITS}
        parts = self._with_groups_apart(parts)
        if self.test_root:
            parts["train"] += parts["test"]
            parts["test"] = list_members(self.test_root, True)
        return parts | {"predict": list_members(self.predict_root, False) if self.predict_root else []}

    def _named[Item](self, members: list[Member[Item]], root: Path) -> list[Member[Item]]:
        """The members with their root's name before their own, if there are several roots."""
        if len(self.roots) == 1:
            return members
        names = [each.resolve().name for each in self.roots]
        name = root.resolve().name
        prefix = name if names.count(name) == 1 else f"{name}-{self.roots.index(root) + 1}"
        return [
            replace(member, name=f"{prefix}/{member.name}", group=member.group and f"{prefix}/{member.group}")
            for member in members
        ]

    def _with_groups_apart[Item](self, parts: Parts[Item]) -> Parts[Item]:
        """The parts with each group in one split: a group that a stated split puts in two stays only in the later."""
        last = {member.group: name for name in SPLITS for member in parts[name] if member.group}
        kept = {name: [m for m in parts[name] if last.get(m.group or "", name) == name] for name in SPLITS}
        names = {member.name for member in all_members(kept)}
        left = [member.name for member in all_members(parts) if member.name not in names]
        self.note_left_out(left, "whose group is also in a later split")
        return kept

    def _as_stated[Item](self, members: list[Member[Item]]) -> list[Member[Item]]:
        assert self.split_file is not None
        splits = read_split_file(self.split_file, [member.name for member in members]) if members else {}
        unlisted = [member.name for member in members if member.name not in splits]
        self.note_left_out(unlisted, f"that {self.split_file.name} does not list")
        return [replace(member, split=splits[member.name]) for member in members if member.name in splits]

    def read_each[Item, Result](
        self, parts: Parts[Item], read: Callable[[Item], Result], description: str, threads: int = 1
    ) -> Parts[Result]:
        """The members that can be read. All that cannot are named at once."""
        members = all_members(parts)
        jobs = [partial(read, member.item) for member in members]
        results, faults = attempt_each(jobs, description, threads)
        self.leave_out(faults)
        good = {id(members[number]): result for number, result in results.items()}
        return {
            name: [member.holding(good[id(member)]) for member in part if id(member) in good]
            for name, part in parts.items()
        }

    def read_videos[Result](
        self, files: Iterable[Path], read: Callable[[Video], Result], description: str
    ) -> dict[Path, Result]:
        """The result for each good video. All bad ones are named at once."""
        paths = list(dict.fromkeys(files))
        jobs = [partial(lambda path: read(Video.at(path)), path) for path in paths]
        results, faults = attempt_each(jobs, description, THREADS)
        self.leave_out(faults)
        return {paths[number]: result for number, result in results.items()}

    def leave_out(self, faults: list[str]) -> None:
        if faults:
            self.note(leave_out(faults, self.skip_bad, "datamodule.skip_bad=true"))

    def settle[Item](
        self,
        parts: Parts[Item],
        identify: Callable[[Item], Collection[str]],
        content: Callable[[Item], object],
    ) -> Parts[Item]:
        """Record which data this is. Whatever is in two splits, as when sets overlap, stays only in the later.

        Args:
            identify: digests that stay the same when an item's labels are corrected.
            content: all that training reads of an item.
        """
        kept: Parts[Item] = {name: [] for name in SPLITS}
        later, repeated = set[str](), []
        for name in reversed(SPLITS):
            here: set[str] = set()
            for member in parts[name]:
                identities = set(identify(member.item))
                if identities & later or identities <= here:
                    repeated.append(member.name)
                else:
                    kept[name].append(member)
                    here |= identities
            later |= here
        self.note_left_out(repeated, "that the data holds twice")
        labelled = [member for name in SPLITS for member in parts[name]]
        digests = [digest(m.name, m.split, content(m.item), *filter(None, [m.group])) for m in labelled]
        self.identity = {
            "digest": digest(sorted(digests)),
            "seen": tuple(each for m in kept["train"] + kept["val"] for each in identify(m.item)),
            "tested": {each: m.name for m in kept["test"] for each in identify(m.item)},
        }
        return kept | {"predict": parts["predict"]}

    def require(self, parts: Parts[Any], what: str) -> None:
        """Refuse data that leaves a split empty."""
        needed = [*(SPLITS if self.roots else []), *(["predict"] if self.predict_root else [])]
        if empty := [name for name in needed if not parts[name]]:
            raise ShotlabError(f"{self.split_file or self}: the {empty[0]} split has no {what}. Add one.")

    def declared(self) -> dict[str, Any]:
        """The fields of a `DataSpec` that say which data this is."""
        return self.identity | {"notes": tuple(self.notes)}


def all_members[Item](parts: Parts[Item]) -> list[Member[Item]]:
    return [member for part in parts.values() for member in part]


def keep[Item](parts: Parts[Item], wanted: Callable[[Item], object]) -> Parts[Item]:
    return {name: [member for member in part if wanted(member.item)] for name, part in parts.items()}


def _own_splits[Item](
    members: list[Member[Item]], root: Path, split: Callable[[list[Member[Item]], Path], Splits[Member[Item]]]
) -> Splits[Member[Item]]:
    """Split one root. If it states only one held-out part, that is tested, and some of its training part validates."""
    if all(member.split is None for member in members):
        return split(members, root)
    train, val, test = ([each for each in members if (each.split or "train") == name] for name in SPLITS)
    if (val and test) or not train:
        return Splits(train, val, test)
    rest = split(train, root)
    if not val and not test:
        return rest
    return Splits(rest.train + rest.test, rest.val, test or val)
