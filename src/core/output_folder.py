"""Writing into a folder that the user may have added to, or edited, since the last time."""

from itertools import count
from pathlib import Path

from .console import messages
from .files import check_writable, content_digest, file_digest, read_json, write_bytes, write_json

MANIFEST = ".shotlab.json"


class OutputFolder:
    """A folder of results, with a manifest. Only files that it wrote and that nobody has changed are replaced.

    Attributes:
        subject: what the folder's files were last made from.
    """

    def __init__(self, path: Path) -> None:
        check_writable(path)
        self.path = path
        manifest = read_json(path / MANIFEST) if (path / MANIFEST).exists() else {}
        self.subject: str | None = manifest.get("subject")
        self.earlier: dict[str, str] = manifest.get("files", {})
        self.written: dict[str, str] = {}

    def is_users(self, name: str) -> bool:
        """Whether a file there is one that the user put or edited."""
        path = self.path / name
        return path.is_symlink() or (path.exists() and not self._holds(name, self.earlier.get(name)))

    def _holds(self, name: str, content: str | None) -> bool:
        return (self.path / name).is_file() and file_digest(self.path / name) == content

    def write(self, name: str, content: bytes) -> Path:
        """Write under `name` or, if the user's file has it, under a numbered one."""
        wanted, same = Path(name), content_digest(content)
        names = (wanted.with_stem(f"{wanted.stem}-{n}").as_posix() if n > 1 else name for n in count(1))
        free = next(each for each in names if not self.is_users(each) or self._holds(each, same))
        if free != name:
            messages.print(f"{self.path / name} is yours, and is kept. The new one is {free}.")
        write_bytes(self.path / free, content)
        self.written[free] = same
        # Noted at once, or Ctrl-C would leave it looking like the user's.
        self._record(self.subject, self.earlier | self.written)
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
        self._record(subject, self.written)

    def _record(self, subject: str | None, files: dict[str, str]) -> None:
        write_json(self.path / MANIFEST, {"subject": subject, "files": files})
