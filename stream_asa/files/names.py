"""What outputs and their folders are called."""

import os
import unicodedata
from pathlib import Path

PICTURE, SCENE, LABELS = "gammatonegram.png", "scene.json", "labels.txt"
TURNS, DATA = "talkers.rttm", "data.npz"
_MAX_NAME_BYTES = 255


def folder_name(source: Path) -> str:
    # The stem of "...wav" is "..", which would lead out of the output folder.
    stem = source.name.rpartition(".")[0] or source.name  # pathlib's changed in Python 3.14
    return stem if stem.strip(". ") else f"_{source.name}"


def folded(path: Path) -> str:
    """macOS and Windows take names that differ only in case or composition for the same."""
    return unicodedata.normalize("NFC", str(path)).casefold()


def shortened(start: str, end: str) -> str:
    room, encoded = _MAX_NAME_BYTES - len(os.fsencode(end)), os.fsencode(start)
    return (start if len(encoded) <= room else encoded[:room].decode(errors="ignore")) + end


def draft_path(scratch: Path, name: str) -> Path:
    """No editor or pattern such as *.wav takes an unfinished file for a stem."""
    return scratch / f"{name}.partial"
