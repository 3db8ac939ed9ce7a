"""Prints the delay, item by item."""

from stream_asa.dsp.framing import Framing
from stream_asa.engine.delay import algorithm_delay_samples
from stream_asa.presets.schema import Preset


def delay_report(
    preset: Preset, rate_hz: int, ring_samples: int, device_s: tuple[float, float] | None = None
) -> str:
    def line(label: str, samples: int, note: str = "") -> str:
        return f"  {label:<22}{1000 * samples / rate_hz:6.2f} ms {samples:6} samples{note}"

    items = algorithm_delay_samples(preset.plugins(), Framing.at(rate_hz))
    algorithm = sum(items.values())
    lines = [
        f"Delay at {rate_hz} Hz:",
        *(line(f"  {label}", samples) for label, samples in items.items()),
        line("algorithm", algorithm),
        line("ring buffer", ring_samples),
        line("total", algorithm + ring_samples),
    ]
    if device_s is None:
        return "\n".join([*lines, "The sound device adds its own; 'run' prints that too."])
    in_ms, out_ms = (1000 * seconds for seconds in device_s)
    return "\n".join(
        [
            *lines,
            f"The device adds {in_ms:.1f} ms in and {out_ms:.1f} ms out, by its driver's word.",
        ]
    )
