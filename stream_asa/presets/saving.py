"""Writes a preset as YAML."""

import os
import re
import tempfile
from pathlib import Path

import yaml

from stream_asa.errors import UserError
from stream_asa.presets.schema import Preset
from stream_asa.presets.sources import shipped, user_folder

_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)\w([\w -]{0,58}\w)?", re.IGNORECASE)


class NameTakenError(UserError):
    pass


def as_yaml(preset: Preset, allow_unicode: bool = True) -> str:
    tree = preset.model_dump(mode="json")
    tree["midi"]["programs"] = preset.midi.programs
    tree["midi"]["controls"] = [control.written() for control in preset.midi.controls]
    return yaml.safe_dump(
        tree, sort_keys=False, allow_unicode=allow_unicode, default_flow_style=None, width=100
    )


def save(preset: Preset, name: str, replace: bool = False) -> Path:
    """Into the user's folder, and nowhere else."""
    if not _NAME.fullmatch(name):
        raise UserError(f"cannot save as {name!r}. Use up to 60 letters, digits, spaces, _ and -.")
    if name.casefold() in shipped():
        raise UserError(f"'{name}' is a shipped preset. Choose another name.")
    path = user_folder() / f"{name}.yaml"
    if os.path.lexists(path) and not replace:
        raise NameTakenError(f"{path} exists. Choose another name.")
    _write_whole(path, as_yaml(preset).encode())
    return path


def _write_whole(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new one, never a part."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".saving-", dir=path.parent) as scratch:
            draft = Path(scratch) / "preset"
            draft.write_bytes(content)
            draft.replace(path)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}. Check the folder.") from None
