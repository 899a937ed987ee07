"""Which videos show one person or come from one source, and so must not lie on two sides of a split."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import ShotlabError
from .member_names import MemberNames, plain_name, read_named_column

GROUPS_FILE = "groups.csv"


def find_groups_file(root: Path, name: str) -> Path | None:
    """The groups table: by default the root's, in any case, or None. Others are in the root or current folder."""
    if name == GROUPS_FILE:
        return max((path for path in root.iterdir() if path.name.lower() == name), default=None)
    given = Path(name).expanduser()
    if found := next(filter(Path.is_file, (root / given, given)), None):
        return found
    raise ShotlabError(f"{given}: no such file, here or in {root}. Correct datamodule.groups_file.")


def read_groups(path: Path, names: Sequence[str]) -> dict[str, str]:
    """The group of each of `names`, from a table with `video,group`. Rows of other videos are passed over."""
    members, groups = MemberNames(names), dict[str, str]()
    for where, given, written in read_named_column(path, "group"):
        name, group = members.find(given, where), plain_name(written)
        if name and groups.setdefault(name, group) != group:
            raise ShotlabError(f"{where}: {given} is in {groups[name]} and again in {group}. Keep one.")
    if unlisted := [name for name in names if name not in groups]:
        raise ShotlabError(
            f"{path}: gives no group to {len(unlisted)} video(s), such as {unlisted[0]}. Add a row for each."
        )
    return groups


def groups_by_pattern(pattern: str, names: Sequence[str]) -> dict[str, str]:
    """Each name's group: what the expression's first parentheses match in it, or else the whole match."""
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise ShotlabError(
            f"datamodule.group_pattern is no regular expression: {error}. Correct it."
        ) from None
    groups = {}
    for name in names:
        match = expression.search(name)
        if not match or not (group := match[min(expression.groups, 1)]):
            raise ShotlabError(f"datamodule.group_pattern finds no group in {name}. Correct it.")
        groups[name] = plain_name(group)
    return groups
