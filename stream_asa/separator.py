"""The engine, for use from Python."""

from collections.abc import Iterable
from numbers import Real
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from stream_asa.dsp.arrays import Floats
from stream_asa.dsp.framing import USUAL_RATE_HZ
from stream_asa.engine.splitter import Splitter, warm_up
from stream_asa.errors import UserError
from stream_asa.presets.loading import load


class Separator:
    """Splits a mono signal, block by block, into streams that add up to it.

    `preset` is a shipped name or a path, and `settings` are `KEY=VALUE` lines as for `--set`.
    Streams come before the preset's route gains. Use one Separator for each signal.
    """

    def __init__(
        self,
        preset: str | Path = "stems",
        sample_rate: float = USUAL_RATE_HZ,
        settings: Iterable[str] = (),
    ) -> None:
        if not isinstance(preset, str | Path) or not isinstance(cast(object, sample_rate), Real):
            raise UserError(
                f"found {preset!r} and {sample_rate!r}. Pass a preset's name or path, and then "
                "the sample rate as a number."
            )
        loaded = load(preset, [settings] if isinstance(settings, str) else settings)
        self.sample_rate = round(sample_rate)
        warm_up(Splitter(loaded.plugins(), self.sample_rate, loaded.seed))
        self._splitter = Splitter(loaded.plugins(), self.sample_rate, loaded.seed)
        self.streams = self._splitter.streams
        self.latency_samples = self._splitter.latency_samples

    def process(self, block: ArrayLike) -> dict[str, Floats]:
        """Returns new arrays of the block's length, late by `latency_samples`."""
        samples = np.asarray(block)
        if samples.ndim == 0 or samples.shape[1:] not in ((), (1,)):
            raise UserError(
                f"the block has shape {samples.shape}. Pass mono audio of shape (samples,), "
                "with one Separator for each channel."
            )
        if samples.dtype.kind != "f":
            raise UserError(
                f"the block holds {samples.dtype}. Pass floating-point audio with full scale at 1."
            )
        streams = self._splitter.process(samples.reshape(-1))
        return dict(zip(self.streams, streams, strict=True))
