"""The algorithm's delay, item by item, in the host's samples."""

import math

from stream_asa.dsp.framing import Framing
from stream_asa.engine.layout import Layout, Section
from stream_asa.engine.plugin import AudioPlugin

DelayItems = list[tuple[str, int]]

_RESAMPLER_S = 0.0019  # each way


def resampler_delay_samples(rate_hz: int) -> int:
    return int(_RESAMPLER_S * rate_hz)


def section_delay(section: Section, rate_hz: int) -> DelayItems:
    """An audio plugin must have been prepared."""
    first = section.stages[0]
    if isinstance(first, AudioPlugin):
        ratio = rate_hz / (first.rate_hz or rate_hz)
        block = math.ceil(first.block_samples * ratio)
        whole = math.ceil((first.block_samples + first.delay_samples) * ratio)
        items = [
            (f"{first.name} block", block),
            (f"{first.name} lag", whole - block),
            ("resampling", 2 * resampler_delay_samples(rate_hz) * (ratio != 1)),
        ]
    else:
        hop = Framing.at(rate_hz).hop_samples
        items = [
            ("filling a hop", hop),
            ("synthesis overlap", hop),
            ("look-ahead", section.delay_hops * hop),
        ]
    return [item for item in items if item[1]]


def algorithm_delay(layout: Layout, rate_hz: int) -> DelayItems:
    return [item for section in layout.sections for item in section_delay(section, rate_hz)]


def total_samples(items: DelayItems) -> int:
    return sum(samples for _, samples in items)
