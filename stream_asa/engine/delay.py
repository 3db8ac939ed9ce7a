"""The algorithm's delay, item by item."""

from collections.abc import Sequence

from stream_asa.dsp.framing import Framing
from stream_asa.engine.plugin import Plugin, output_stage


def algorithm_delay_samples(chain: Sequence[Plugin], framing: Framing) -> dict[str, int]:
    items = {"filling a hop": framing.hop_samples, "synthesis overlap": framing.hop_samples}
    stage = output_stage(chain)
    if stage.delay_hops:
        items[f"{stage.settings.plugin} look-ahead"] = stage.delay_hops * framing.hop_samples
    return items
