"""From the live settings to what the engine is to play."""

import pickle
from collections.abc import Iterable, Sequence

import numpy as np

from stream_asa.control.show import Setup
from stream_asa.engine.routing import gain_matrix, output_count
from stream_asa.live.messages import Plan
from stream_asa.presets.schema import Preset


def make_plan(
    setup: Setup, microphones: Sequence[str], spare: int, is_held: bool | None, sends_audio: bool
) -> Plan:
    preset, streams = setup.preset, setup.targets.streams
    microphone_gains = np.zeros((len(microphones), len(streams)), np.float32)
    for row, stream in enumerate(microphones):
        if stream in streams:
            alone = {s: setup.route(s).changed("to", [1] * (s == stream)) for s in streams}
            microphone_gains[row] = gain_matrix(streams, alone, preset.mixer)[0]
    return Plan(
        setup.key,
        pickle.dumps((preset.seed, preset.chain)),
        streams,
        preset.routes,
        gain_matrix(streams, preset.routes, preset.mixer),
        microphone_gains,
        spare,
        is_held,
        sends_audio,
    )


def outputs_in_reach(setup: Setup, programs: Iterable[Preset]) -> int:
    """The highest that MIDI could route to. Opening it later would interrupt the sound."""
    controls = setup.preset.midi.controls
    played = [setup.targets.highest_output(t, c.range) for c in controls for t in c.target]
    return max([0, *played, *(output_count(program.routes) for program in programs)])
