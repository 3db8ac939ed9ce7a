"""The commands that only print."""

import inspect
import json
import sys
from contextlib import suppress
from typing import Annotated

import typer

from stream_asa import plugins as registry
from stream_asa.cli.delay import delay_report
from stream_asa.cli.options import PresetArgument, SetOption
from stream_asa.cli.terminal import say
from stream_asa.control.midi.ports import list_ports
from stream_asa.dsp.framing import USUAL_RATE_HZ
from stream_asa.engine.delay import algorithm_delay
from stream_asa.engine.layout import arrange
from stream_asa.engine.plugin import AudioPlugin, PluginSettings, Stage
from stream_asa.engine.settings import declarations
from stream_asa.errors import UserError
from stream_asa.live.devices import list_devices
from stream_asa.presets import sources
from stream_asa.presets.json_schema import json_schema
from stream_asa.presets.loading import load, load_programs
from stream_asa.presets.saving import as_yaml


def check(preset: PresetArgument, settings: SetOption = None) -> None:
    """Validate a preset, and print its resolved settings and its delay."""
    loaded = load(preset, settings or ())
    load_programs(loaded)
    rate_hz, chain = loaded.audio.sample_rate or USUAL_RATE_HZ, loaded.plugins()
    layout = arrange(chain)
    if any(isinstance(stage, AudioPlugin) or stage.name not in registry.PLUGINS for stage in chain):
        from stream_asa.engine.splitter import Splitter  # numba is slow to load

        Splitter(chain, rate_hz, loaded.seed)  # prepares them, which settles their delays
    say(as_yaml(loaded, allow_unicode=sys.stdout.encoding.lower() == "utf-8"))
    # As comments, so that the whole output is a preset.
    ring_samples = loaded.audio.ring_samples(rate_hz)
    for line in [
        f"Streams: {', '.join(layout.streams)}",
        *(f"{stage.name}: {stage.remark}." for stage in chain if stage.remark),
        *delay_report(algorithm_delay(layout, rate_hz), rate_hz, ring_samples).splitlines(),
    ]:
        say(f"# {line}")


def presets() -> None:
    """List the shipped presets, and those in your folder."""
    for name, path in sources.named().items():
        try:
            about = load(path).description
        except UserError:
            about = f"(it does not load; see 'stream-asa check {name}')"
        say(f"{name:<12} {about}".rstrip())


def plugins(
    name: Annotated[str | None, typer.Argument(help="Only this one.")] = None,
) -> None:
    """List the plugins and their parameters."""
    for each in [name] if name else registry.names():
        try:
            say(_described(each, registry.find(each)))
        except UserError as error:
            if name:
                raise
            say(f"{each}: broken: {error}\n")


def _described(name: str, plugin: type[Stage]) -> str:
    lines = [f"{name}: {(inspect.getdoc(plugin) or '').partition(chr(10))[0]}"]
    lines += [f"  streams: {', '.join(plugin.streams)}"] * bool(plugin.streams)
    for key, declared in declarations(plugin.settings_type).items():
        if key not in PluginSettings.model_fields:
            default = (
                "" if declared.default is None else f"; default {json.dumps(declared.default)}"
            )
            lines += [f"  {key} ({declared.allowed}{default}{'; live' * declared.live})"]
            lines += [f"      {declared.help}"] * bool(declared.help)
    return "\n".join([*lines, ""])


def schema() -> None:
    """Print the JSON Schema of presets, for editors."""
    say(json.dumps(json_schema(), indent=1))


def devices() -> None:
    """List the sound devices and MIDI ports. Give part of a name to --input or --output."""
    found = list_devices()
    say(
        " in  out     rate  name" if found else "No sound devices. Connect one or start the server."
    )
    for device in found:
        default = " and ".join(device.default_for) if device.on_default_api else ""
        note = f"  (default {default})" if default else ""
        say(f"{device.inputs:3} {device.outputs:4} {device.rate_hz:8}  {device.label}{note}")
    with suppress(UserError):  # `run` says what MIDI lacks, if a preset uses it
        for is_input, what in ((True, "MIDI input"), (False, "MIDI output")):
            for port in list_ports(is_input):
                say(f"{what:>17}  {port}")
