"""The learn command."""

import io
import shutil
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer
import yaml
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from stream_asa.cli.options import SetOption
from stream_asa.cli.terminal import complain, say
from stream_asa.control.midi.learning import Lesson
from stream_asa.control.midi.mapping import parse
from stream_asa.control.midi.ports import Port
from stream_asa.errors import UserError
from stream_asa.presets import sources
from stream_asa.presets.loading import load
from stream_asa.presets.midi import Control
from stream_asa.presets.targets import Targets


def learn(
    target: Annotated[str, typer.Argument(help="Such as routes.voice.gain_db.")],
    preset: Annotated[
        str, typer.Option(help="Whose port and targets count. One of your own gets the mapping.")
    ] = "voice",
    port: Annotated[str | None, typer.Option(help="Part of its name; else the preset's.")] = None,
    settings: SetOption = None,
) -> None:
    """Wait for a knob or a pad to move, and map it to TARGET."""
    loaded = load(preset, settings or ())
    declared = Targets(loaded).find(target)
    control = _listen(port or loaded.midi.port, target).control(target, declared, loaded.midi)
    line = yaml.safe_dump(
        control.written(), default_flow_style=True, sort_keys=False, width=999
    ).strip()
    say(f"midi:\n  controls:\n    - {line}")
    if preset not in sources.shipped():
        _add_to(sources.find(preset).resolve(), loaded.midi.controls, control, line)
        complain("note", f"added to {preset}.")


def _listen(wanted: str | None, target: str) -> Lesson:
    lesson = Lesson()

    def hear(data: Sequence[int]) -> None:
        if message := parse(data):
            lesson.add(message)

    with closing(Port(wanted, complain, hear)) as port:
        hint = "" if wanted else " For a controller that is not patched to this port, give --port."
        complain("note", f"move the control for {target}. Turn an encoder both ways.{hint}")
        while not lesson.is_over():
            port.scan()
            time.sleep(0.1)
    return lesson


def _add_to(path: Path, controls: list[Control], learned: Control, line: str) -> None:
    """ruamel.yaml keeps the file's comments and spellings."""
    editor, text, old = YAML(), io.BytesIO(), path.read_bytes()
    editor.indent(sequence=4, offset=2)
    editor.preserve_quotes, editor.width = True, 1000
    draft = path.with_name(f".{path.name}.learning")  # beside it, for its relative paths
    try:
        tree = editor.load(old)
        tree["midi"] = midi = tree.get("midi") or {}
        if not midi.get("controls"):  # a list replaces the one that it inherits
            midi["controls"] = [control.written() for control in controls]
        for number in reversed(range(min(len(controls), len(midi["controls"])))):
            if learned.displaces(controls[number]):
                del midi["controls"][number]
        midi["controls"].append(editor.load(line))
        editor.dump(tree, text)
        new = text.getvalue().replace(b"\r\n", b"\n")
        draft.write_bytes(new.replace(b"\n", b"\r\n") if b"\r" in old else new)
        load(draft)
        shutil.copymode(path, draft)
        draft.replace(path)
    except (YAMLError, ValueError, OSError) as error:
        raise UserError(
            f"{path} is left as it was: {error}\nAdd the lines above by hand."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()
