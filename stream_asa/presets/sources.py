"""Finds and reads preset files, following `extends`."""

from pathlib import Path

from stream_asa.errors import UserError, choices
from stream_asa.presets.document import MAX_BYTES, Document, parse

_MAX_EXTENDS = 16
_IN_WHEEL = Path(__file__).parent / "shipped"
_SHIPPED_FOLDER = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2] / "presets"


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SHIPPED_FOLDER.glob("*.yaml"))}


def read(preset: str | Path) -> Document:
    """A `str` is a shipped name if there is one, and otherwise a path."""
    return _read(preset, Path(), "", depth=0)


def _read(preset: str | Path, folder: Path, asked_at: str, depth: int) -> Document:
    path = shipped().get(preset, folder / preset) if isinstance(preset, str) else preset
    try:
        with open(path, "rb") as file:
            text = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise UserError(
            f"{asked_at}cannot read the preset '{path}': {reason}. "
            f"Give a YAML file or a shipped name. {choices(str(preset), shipped())}"
        ) from None
    if len(text) > MAX_BYTES:
        raise UserError(f"{path}: over {MAX_BYTES // 1024} KiB, too large for a preset. Is it one?")
    tree, origins = parse(text, str(path))
    if not isinstance(tree, dict):
        found = "nothing" if tree is None else "a list" if isinstance(tree, list) else "plain text"
        raise UserError(f"{path}: found {found}. A preset holds keys, such as 'extends: stems'.")

    base = tree.pop("extends", None)
    document = Document(str(path), tree, origins)
    if base is None:
        return document
    if not isinstance(base, str):
        raise document.error(("extends",), "give one shipped name or one path.")
    if depth == _MAX_EXTENDS:
        raise document.error(
            ("extends",), f"presets extend each other in a circle, or over {_MAX_EXTENDS} deep."
        )
    asked_at = f"{document.origin(('extends',))}: extends: "
    return document.over(_read(base, path.parent, asked_at, depth + 1))
