"""What the mixer is asked to do, and the gains that this comes to."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from stream_asa.dsp.arrays import Floats
from stream_asa.engine.settings import Settings

MAX_CHANNEL = 256
Channel = Annotated[int, Field(ge=1, le=MAX_CHANNEL)]


def _listed(value: object) -> object:
    return value.split(",") if isinstance(value, str) else value


class Route(Settings):
    to: Annotated[
        list[Channel], BeforeValidator(_listed), AfterValidator(lambda to: sorted(set(to)))
    ] = Field(description="Outputs, counted from 1.")
    gain_db: float = Field(0.0, ge=-120, le=24)
    mute: bool = False
    solo: bool = Field(False, description="While any stream is solo, the others are silent.")


class MixerSettings(Settings):
    floor_db: float | None = Field(
        None, ge=-120, le=0, description="No stream is further below an output's loudest route."
    )
    dry: float = Field(0.0, ge=0, le=1, description="Part of the unseparated input in each output.")
    bypass: bool = Field(False, description="The same as dry: 1.")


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
    return np.asarray(((1 - dry) * gains + dry * loudest) * audible, np.float32)
