"""The commands that only print: check, presets and devices."""

import sys

import yaml

from stream_asa.cli.delay import delay_report
from stream_asa.cli.options import PresetArgument, SetOption
from stream_asa.cli.terminal import say
from stream_asa.dsp.framing import USUAL_RATE_HZ
from stream_asa.live.devices import list_devices
from stream_asa.presets.loading import load
from stream_asa.presets.sources import shipped


def check(preset: PresetArgument, settings: SetOption = None) -> None:
    """Validate a preset, and print its resolved settings and its delay."""
    loaded = load(preset, settings or ())
    rate_hz = loaded.audio.sample_rate or USUAL_RATE_HZ
    say(
        yaml.safe_dump(
            loaded.model_dump(),
            sort_keys=False,
            allow_unicode=sys.stdout.encoding.lower() == "utf-8",
            default_flow_style=None,
        )
    )
    # As comments, so that the whole output is a preset.
    report = delay_report(loaded, rate_hz, loaded.audio.ring_samples(rate_hz))
    for line in [f"Streams: {', '.join(loaded.streams())}", *report.splitlines()]:
        say(f"# {line}")


def presets() -> None:
    """List the shipped presets."""
    for name in shipped():
        say(f"{name:<10}{load(name).description}")


def devices() -> None:
    """List the sound devices. Give part of a name to --input or --output."""
    found = list_devices()
    if not found:
        say("No sound devices. Connect one or start the audio server.")
        return
    say(" in  out     rate  name")
    for device in found:
        default = " and ".join(device.default_for) if device.on_default_api else ""
        note = f"  (default {default})" if default else ""
        say(f"{device.inputs:3} {device.outputs:4} {device.rate_hz:8}  {device.label}{note}")
