"""Notices when a preset's files have been saved.

They are small, so they are simply read again. That also follows editors that rename, and links.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from stream_asa.documents.document import MAX_BYTES
from stream_asa.errors import UserError


class Watcher:
    def __init__(self, files: Iterable[Path]) -> None:
        self._settled: dict[Path, bytes] = {}
        self.add(files)
        self._good = dict(self._settled)

    def add(self, files: Iterable[Path]) -> None:
        """One that is missing may be about to be made."""
        self._settled = {file: _content(file) for file in files} | self._settled
        self._seen = self._settled

    def has_changed(self) -> bool:
        """True once for each save, when two looks in a row have found the same."""
        before, self._seen = self._seen, {file: _content(file) for file in self._seen}
        if self._seen != before or self._seen == self._settled:
            return False
        self._settled = self._seen
        return True

    def check_whole(self) -> None:
        """Half of `gain_db: -40` is valid, and 36 dB too loud."""
        for file, old in self._good.items():
            new = self._seen[file]
            cut_off = old.removeprefix(new)[:1].strip()
            if new and old.startswith(new) and cut_off and not new.endswith((b"\n", b"\n\0")):
                raise UserError(
                    f"{file}: it stops in the middle of a line, so it looks half saved. "
                    "If it is whole, end it with a line break."
                )


def _content(file: Path) -> bytes:
    with suppress(OSError):
        if file.is_file():  # and not a pipe
            with open(file, "rb") as opened:
                return opened.read(MAX_BYTES + 1)
    return b""
