"""Prints the delay, item by item."""

from stream_asa.engine.delay import DelayItems, total_samples


def delay_report(
    items: DelayItems, rate_hz: int, ring_samples: int, device_s: tuple[float, float] | None = None
) -> str:
    def line(label: str, samples: int) -> str:
        return f"  {label:<22}{1000 * samples / rate_hz:6.2f} ms {samples:6} samples"

    device = "The sound device adds its own; 'run' prints that too."
    if device_s:
        in_ms, out_ms = (1000 * seconds for seconds in device_s)
        device = f"The device adds {in_ms:.1f} ms in and {out_ms:.1f} ms out, by its driver's word."
    lines = [
        f"Delay at {rate_hz} Hz:",
        *(line(f"  {label}", samples) for label, samples in items),
        line("algorithm", total_samples(items)),
        line("ring buffer", ring_samples),
        line("total", total_samples(items) + ring_samples),
    ]
    return "\n".join([*lines, device])
