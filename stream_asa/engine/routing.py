"""What the mixer is asked to do, and the gains that this comes to."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from stream_asa.dsp.arrays import Floats
from stream_asa.engine.settings import Settings, parameter

MAX_CHANNEL = 256
Channel = Annotated[int, Field(ge=1, le=MAX_CHANNEL)]


def _listed(value: object) -> object:
    return value.split(",") if isinstance(value, str) else value


class Route(Settings):
    to: Annotated[
        list[Channel],
        BeforeValidator(_listed, json_schema_input_type=list[Channel] | Channel),
        AfterValidator(lambda to: sorted(set(to))),
    ]
    """Outputs, counted from 1."""
    gain_db: float = parameter(0.0, "The stream's gain.", low=-120, high=24, unit="dB")
    mute: bool = parameter(False, "Silences the stream, whatever else is set.")
    solo: bool = parameter(False, "While any stream is solo, the others are silent.")


class MixerSettings(Settings):
    floor_db: float | None = parameter(
        None, "No stream is further below an output's loudest route.", low=-120, high=0, unit="dB"
    )
    dry: float = parameter(0.0, "Part of the unseparated input in each output.", low=0, high=1)
    bypass: bool = parameter(False, "The same as dry: 1.")
    mute: bool = parameter(False, "Silences every output.")


def output_count(routes: Mapping[str, Route]) -> int:
    return max((max(route.to) for route in routes.values() if route.to), default=1)


def gain_matrix(
    streams: Sequence[str], routes: Mapping[str, Route], mixer: MixerSettings
) -> Floats:
    """(outputs, streams).

    The streams add up to the input, so the floor and the dry mix are only more gain on streams:
    they cannot comb-filter, and an output with nothing routed to it stays exactly silent.
    """
    gains = np.zeros((output_count(routes), len(streams)))
    any_solo = any(route.solo for route in routes.values())
    audible = np.full(len(streams), not any_solo)
    for stream, route in routes.items():
        column = streams.index(stream)
        gains[[output - 1 for output in route.to], column] = 10 ** (route.gain_db / 20)
        audible[column] = not route.mute and (route.solo or not any_solo)
    loudest = (gains * audible).max(axis=1, keepdims=True)
    if mixer.floor_db is not None:
        gains = np.maximum(gains, loudest * 10 ** (mixer.floor_db / 20))
    dry = 1.0 if mixer.bypass else mixer.dry
    return np.asarray(((1 - dry) * gains + dry * loudest) * audible * (not mixer.mute), np.float32)
