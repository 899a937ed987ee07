"""Writing into a folder that the user may have added to, or edited, since the last time."""

from itertools import count
from pathlib import Path

from ..console import messages
from ..files import atomic, content_digest, file_digest, read_json, write_json
from ..limits import LABEL_FILE_BYTES

MANIFEST = ".shotlab.json"


class OutputFolder:
    """Replaces only files that it wrote and that nobody has changed. It knows them from a manifest.

    Attributes:
        subject: what the folder's files were last made from.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        manifest = read_json(path / MANIFEST, LABEL_FILE_BYTES) if (path / MANIFEST).exists() else {}
        self.subject: str | None = manifest.get("subject")
        self.earlier: dict[str, str] = manifest.get("files", {})
        self.written: dict[str, str] = {}

    def is_users(self, name: str) -> bool:
        """Whether a file there is one that the user put or edited."""
        path = self.path / name
        return path.is_symlink() or (
            path.exists() and not (path.is_file() and file_digest(path) == self.earlier.get(name))
        )

    def write(self, name: str, content: bytes) -> Path:
        """Write under `name` or, if the user's file has it, under a numbered one."""
        wanted = Path(name)
        names = (wanted.with_stem(f"{wanted.stem}-{n}").as_posix() if n > 1 else name for n in count(1))
        same = content_digest(content)
        free = next(
            n
            for n in names
            if not self.is_users(n) or ((self.path / n).is_file() and file_digest(self.path / n) == same)
        )
        if free != name:
            messages.print(f"{self.path / name} is yours, and is kept. The new one is {free}.")
        with atomic(self.path / free) as scratch:
            scratch.write_bytes(content)
        self.written[free] = same
        return self.path / free

    def close(self, subject: str) -> None:
        """Remove what is left of the last time, unless an edited file may still refer to it."""
        stale = {name: known for name, known in self.earlier.items() if name not in self.written}
        inside = [name for name in stale if (self.path / name).resolve().is_relative_to(self.path.resolve())]
        if any(map(self.is_users, stale)):
            self.written |= stale
        else:
            for name in inside:
                (self.path / name).unlink(missing_ok=True)
        write_json(self.path / MANIFEST, {"subject": subject, "files": self.written})
