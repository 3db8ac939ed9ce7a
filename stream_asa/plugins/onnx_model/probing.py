"""Measures how late a model's output is, since declared delays are often wrong."""

import numpy as np
import soundfile
from scipy import fft

from stream_asa.demo import DEMO_RECORDING
from stream_asa.dsp.resampling import Resampler
from stream_asa.errors import UserError
from stream_asa.plugins.onnx_model.description import Description
from stream_asa.plugins.onnx_model.pipeline import Pipeline

_FROM_S, _LENGTH_S, _MAX_DELAY_S = 1.0, 1.0, 0.25
_CLEAR_PEAK = 12.0  # times the correlation's RMS


@np.errstate(all="ignore")
def measure_delay_samples(model: Description, pipeline: Pipeline) -> int | None:
    """Plays it a mixed recording. None if no stream resembles the input."""
    recording, recorded_hz = soundfile.read(DEMO_RECORDING, dtype="float32")
    recording = recording[None, round(_FROM_S * recorded_hz) :][:, : round(_LENGTH_S * recorded_hz)]
    resampler = Resampler(recorded_hz, model.rate_hz, 64, 1)
    heard = np.empty((1, resampler.ready(recording.size)), np.float32)
    resampler.process(recording, heard)
    most = 2 * model.window + round(_MAX_DELAY_S * model.rate_hz)
    hops = np.pad(heard[0], (0, most + -(heard.size + most) % model.hop)).reshape(-1, model.hop)
    made = np.zeros((len(hops), len(model.streams), model.hop), np.float32)
    for hop, out in zip(hops, made, strict=True):
        pipeline.process(hop, out)
    pipeline.reset()
    if not np.isfinite(made[: heard.size // model.hop]).any():
        raise UserError(
            f"{model.stages[-1].file} gives only NaN or infinity. Check the signals, the scale and "
            "the initial states in its description."
        )

    size = fft.next_fast_len(hops.size + most)
    cross = (
        fft.rfft(np.nan_to_num(np.hstack(list(made)), False, 0, 0, 0), size)
        * fft.rfft(heard, size).conj()
    )
    # Mostly by phase, or a voice's pitch period would rival the true peak.
    likeness = fft.irfft(cross / (abs(cross) ** 0.8 + 1e-20), size)[:, :most]
    clarity = likeness / (likeness.std(axis=1, keepdims=True) + 1e-20)
    return int(clarity.argmax() % most) if clarity.max() > _CLEAR_PEAK else None
