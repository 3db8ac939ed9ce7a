"""The learn command."""

import io
import time
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Annotated

import typer
import yaml
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from stream_asa.cli.options import SetOption
from stream_asa.cli.terminal import complain, say
from stream_asa.control.midi import learning
from stream_asa.control.midi.mapping import Message, parse
from stream_asa.control.midi.ports import Port
from stream_asa.errors import UserError
from stream_asa.presets import saving, sources
from stream_asa.presets.loading import load
from stream_asa.presets.midi import Control, MidiSettings
from stream_asa.presets.targets import Targets


def learn(
    target: Annotated[str, typer.Argument(help="Such as routes.voice.gain_db.")],
    preset: Annotated[
        str, typer.Option(help="Whose port and targets count. One of your own gets the mapping.")
    ] = "voice",
    settings: SetOption = None,
) -> None:
    """Wait for a knob or a pad to move, and map it to TARGET."""
    loaded = load(preset, settings or ())
    declared = Targets(loaded).find(target)
    control = learning.learn(_listen(loaded.midi, target), target, declared)
    entry = control.model_dump(mode="json", exclude_defaults=True) | {"target": target}
    line = yaml.safe_dump(entry, default_flow_style=True, sort_keys=False, width=1000).strip()
    say(f"midi:\n  controls:\n    - {line}")
    if preset not in sources.shipped():
        _add_to(sources.find(preset).resolve(), loaded.midi.controls, control, line)
        complain("note", f"added to {preset}.")


def _listen(midi: MidiSettings, target: str) -> list[Message]:
    heard: SimpleQueue[Message | None] = SimpleQueue()
    lesson: list[Message] = []
    ends_s = float("inf")
    with closing(Port(midi.port, complain, lambda data: heard.put(parse(data)))) as port:
        complain("note", f"move the control for {target}. Turn an encoder both ways.")
        while time.monotonic() < ends_s:
            port.scan()
            with suppress(Empty):
                message = heard.get(timeout=0.1)
                if message and learning.is_telling(message):
                    lesson.append(message)
                    ends_s = min(ends_s, time.monotonic() + learning.LISTEN_S)
    return lesson


def _add_to(path: Path, controls: list[Control], learned: Control, line: str) -> None:
    """ruamel.yaml keeps the file's comments and spellings."""
    editor, text = YAML(), io.BytesIO()
    editor.indent(sequence=4, offset=2)
    editor.preserve_quotes, editor.width = True, 1000
    try:
        tree = editor.load(path.read_bytes())
    except (YAMLError, ValueError) as error:
        raise UserError(f"cannot edit {path}: {error}. Paste the lines above into it.") from None
    tree["midi"] = midi = tree.get("midi") or {}
    if not midi.get("controls"):  # a list replaces the one that it inherits
        midi["controls"] = [c.model_dump(mode="json", exclude_defaults=True) for c in controls]
    for number in reversed(range(min(len(controls), len(midi["controls"])))):
        if learned.displaces(controls[number]):
            del midi["controls"][number]
    midi["controls"].append(editor.load(line))
    editor.dump(tree, text)
    saving.write_whole(path, text.getvalue())
