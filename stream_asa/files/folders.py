"""Chooses each input's folder of stems, so that nothing but its own earlier stems is replaced."""

import hashlib
import itertools
import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import soundfile

_MAX_NAME_BYTES = 245  # leaves room for a number within the usual limit of 255


def source_tag(source: Path) -> str:
    """Goes into a stem's comment field. It is a hash, so that a shared stem gives no path away."""
    digest = hashlib.sha256(os.fsencode(os.path.realpath(source))).hexdigest()
    return f"stream-asa source {digest[:16]}"


def choose_folders(sources: Sequence[Path], parent: Path, streams: Sequence[str]) -> list[Path]:
    """`parent/name`, or `name-2` and so on if that would overwrite anything else."""
    inputs = {os.path.realpath(source) for source in sources}
    natural = {_folded(_folder_name(source)) for source in sources}
    taken: set[str] = set()

    def is_free(name: str, source: Path) -> bool:
        folder = parent / name
        if _folded(name) in taken or (os.path.lexists(folder) and not folder.is_dir()):
            return False
        stems = [path for s in streams if os.path.lexists(path := folder / f"{s}.wav")]
        others = set(folder.glob("*.wav")) - set(stems) if stems else ()
        if len(stems) < len(streams) and any(_tag_of(o) == source_tag(source) for o in others):
            return False  # another preset's stems, which share a name with these
        return all(
            os.path.realpath(stem) not in inputs and _tag_of(stem) == source_tag(source)
            for stem in stems
        )

    folders = []
    for source in sources:
        name = _folder_name(source)
        short = os.fsencode(name)[:_MAX_NAME_BYTES].decode(errors="ignore")
        numbered = (f"{short}-{n}" for n in itertools.count(2))
        names = itertools.chain([name], (n for n in numbered if _folded(n) not in natural))
        chosen = next(n for n in names if is_free(n, source))
        taken.add(_folded(chosen))
        folders.append(parent / chosen)
    return folders


def _folder_name(source: Path) -> str:
    # The stem of "...wav" is "..", which would lead out of the output folder.
    return source.stem if source.stem.strip(". ") else f"_{source.name}"


def _folded(name: str) -> str:
    """macOS and Windows take names that differ only in case or composition for the same."""
    return unicodedata.normalize("NFC", name).casefold()


def _tag_of(stem: Path) -> str | None:
    try:
        with open(stem, "rb") as file, soundfile.SoundFile(os.dup(file.fileno())) as sound:
            return str(sound.comment)
    except (OSError, soundfile.LibsndfileError):
        return None
