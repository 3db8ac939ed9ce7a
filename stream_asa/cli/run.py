"""The run command."""

import json
from contextlib import closing
from typing import Annotated

import typer

from stream_asa.cli.delay import delay_report
from stream_asa.cli.keys import watch_for_enter
from stream_asa.cli.meters import Meters
from stream_asa.cli.options import PresetArgument, SetOption
from stream_asa.cli.terminal import complain, say
from stream_asa.dsp.framing import Framing
from stream_asa.engine.delay import algorithm_delay_samples
from stream_asa.live.advice import Adviser
from stream_asa.live.messages import Started
from stream_asa.live.supervisor import Supervisor
from stream_asa.presets.loading import load
from stream_asa.presets.schema import Preset

_DEVICE_HELP = "Part of a device's name (see 'devices')."


def run(
    preset: PresetArgument = "voice",
    input_device: Annotated[
        str | None, typer.Option("--input", metavar="DEVICE", help=_DEVICE_HELP)
    ] = None,
    output_device: Annotated[
        str | None, typer.Option("--output", metavar="DEVICE", help=_DEVICE_HELP)
    ] = None,
    settings: SetOption = None,
) -> None:
    """Split a live microphone, and play each stream on its outputs. Ctrl-C stops."""
    devices = {"input": input_device, "output": output_device}
    named = [f"audio.{k}={json.dumps(v, ensure_ascii=False)}" for k, v in devices.items() if v]
    loaded = load(preset, [*(settings or ()), *named])
    try:
        with closing(Supervisor(loaded)) as supervisor:
            _follow(supervisor, loaded)
    except KeyboardInterrupt:  # the way to stop, so not a failure
        say("Stopped.")


def _follow(supervisor: Supervisor, preset: Preset) -> None:
    started = supervisor.wait_for_start(
        lambda: say("Starting. The first start of a preset compiles it, which can take a minute.")
    )
    enter = watch_for_enter() if started.muted else None
    _introduce(started, preset, has_keyboard=enter is not None)
    framing = Framing.at(started.rate_hz)
    algorithm_samples = sum(algorithm_delay_samples(preset.plugins(), framing).values())
    adviser = Adviser(preset.audio.input_channel, started.rate_hz)
    muted, ring_samples = started.muted, None
    with closing(Meters(preset, started.rate_hz)) as meters:
        for status in supervisor.statuses():
            if status.ring_samples != ring_samples:
                ring_samples = status.ring_samples
                if ring_samples > preset.audio.ring_samples(started.rate_hz):
                    say("The ring buffer is lengthened to one of the device's blocks.")
                say(delay_report(preset, started.rate_hz, ring_samples, started.device_delay_s))
            if muted and enter and enter.is_set():
                supervisor.unmute()
                muted = False
            for advice in adviser.hear(status):
                complain("warning", advice)
            meters.show(status, algorithm_samples + status.ring_samples, muted)


def _introduce(started: Started, preset: Preset, has_keyboard: bool) -> None:
    mono = " (mono)" if started.folded_to_mono else ""
    priority = " at real-time priority" if started.real_time else ""
    say(
        f'Playing input {preset.audio.input_channel} of "{started.input_name}" to '
        f'"{started.output_name}"{mono}{priority}. Ctrl-C stops.'
    )
    if started.muted:
        why = (
            ", because the built-in microphone would howl through the built-in speakers. "
            "Use headphones or another --output"
        )
        how = "press Enter, or start" if has_keyboard else "start"
        complain(
            "warning",
            f"the outputs are muted{why if started.howl_risk else ''}. "
            f"To unmute, {how} with --set audio.start_muted=false",
        )
