"""Notices when a preset's files have been saved.

They are small, so they are simply read again. That also follows editors that rename, and links.
"""

from collections.abc import Sequence
from pathlib import Path

from stream_asa.documents.document import MAX_BYTES
from stream_asa.errors import UserError


class Watcher:
    def __init__(self, files: Sequence[Path]) -> None:
        self._files = [file for file in files if file.is_file()]
        self._seen = self._settled = self._good = self._read()

    def has_changed(self) -> bool:
        """True once for each save, when two looks in a row have found the same."""
        before, self._seen = self._seen, self._read()
        if self._seen != before or self._seen == self._settled:
            return False
        self._settled = self._seen
        return True

    def check_whole(self) -> None:
        """Half of `gain_db: -40` is valid, and 36 dB too loud."""
        for file, old, new in zip(self._files, self._good, self._seen, strict=True):
            cut_off = old.removeprefix(new)[:1].strip()
            if new and old.startswith(new) and cut_off and not new.endswith((b"\n", b"\n\0")):
                raise UserError(
                    f"{file}: it stops in the middle of a line, so it looks half saved. "
                    "If it is whole, end it with a line break."
                )

    def _read(self) -> list[bytes]:
        return [_content(file) for file in self._files]


def _content(file: Path) -> bytes:
    try:
        with open(file, "rb") as opened:
            return opened.read(MAX_BYTES + 1)
    except OSError:
        return b""
