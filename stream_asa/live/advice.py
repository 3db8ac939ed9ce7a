"""Watches the engine's statuses for things that the user should be told, each once."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from stream_asa.live.messages import Status

_SILENCE_S = 3.0
_WRONG_CHANNEL_S = 1.0
_SIGNAL_PEAK = 10 ** (-50 / 20)
_EMPTY_RATIO = 10 ** (-30 / 20)  # an unused preamp still hisses
_DROPOUTS_WORTH_ADVICE = 5
_DROPOUT_WINDOW_S = 30.0


class Adviser:
    def __init__(self, input_channel: int, rate_hz: int) -> None:
        self._channel, self._rate_hz = input_channel, rate_hz
        self._told: set[str] = set()
        self._blamed: set[object] = set()
        self._loudest_own = self._load = 0.0
        self._sound_at_s = 0.0
        self._elsewhere_since_s: float | None = None
        self._dropouts = 0
        self._dropout_times_s: deque[float] = deque(maxlen=_DROPOUTS_WORTH_ADVICE)

    def note_new_chain(self) -> None:
        self._blamed.clear()

    def hear(self, status: Status) -> Iterator[str]:
        for report in status.reports:
            yield from report.notices
            yield from (text for name, text in report.faults.items() if name not in self._blamed)
            self._blamed.update(report.faults)
        self._load += 0.05 * (status.load - self._load)
        now_s = status.counters.frames / self._rate_hz
        for topic, advice in (
            ("channel", self._wrong_channel(status, now_s)),
            ("silence", self._silence(status, now_s)),
            ("dropouts", self._dropping_out(status, now_s)),
        ):
            if advice and topic not in self._told:
                self._told.add(topic)
                yield advice

    def _wrong_channel(self, status: Status, now_s: float) -> str | None:
        self._loudest_own = max(self._loudest_own, status.input_peaks[self._channel - 1])
        peak = max(status.input_peaks)
        if self._loudest_own > _SIGNAL_PEAK or peak < max(
            _SIGNAL_PEAK, self._loudest_own / _EMPTY_RATIO
        ):
            return None
        self._elsewhere_since_s = self._elsewhere_since_s or now_s
        if now_s - self._elsewhere_since_s < _WRONG_CHANNEL_S:
            return None
        other = int(np.argmax(status.input_peaks)) + 1
        return (
            f"input {self._channel} is silent, but there is a signal on input {other}. "
            f"Try --set audio.input_channel={other}"
        )

    def _silence(self, status: Status, now_s: float) -> str | None:
        if status.input_peaks[self._channel - 1]:
            self._sound_at_s = now_s
        if now_s - self._sound_at_s < _SILENCE_S or "channel" in self._told:
            return None
        return (
            f"input {self._channel} has given only zeros for {_SILENCE_S:.0f} s. Check this "
            "program's microphone permission, the mute switch, and the choice of channel "
            "(--set audio.input_channel=N)."
        )

    def _dropping_out(self, status: Status, now_s: float) -> str | None:
        times_s = self._dropout_times_s
        _, gaps, xruns, ring_samples = status.counters
        times_s.extend([now_s] * min(gaps + xruns - self._dropouts, _DROPOUTS_WORTH_ADVICE))
        self._dropouts = gaps + xruns
        if len(times_s) < _DROPOUTS_WORTH_ADVICE or now_s - times_s[0] > _DROPOUT_WINDOW_S:
            return None
        longer_ms = max(16, round(2000 * ring_samples / self._rate_hz))
        ring, driver = f"audio.buffer_ms={longer_ms}", "audio.device_latency_ms=30"
        first, second = (driver, ring) if ring_samples and xruns > gaps else (ring, driver)
        return (
            f"{gaps + xruns} dropouts so far ({xruns} in the driver), at a load of "
            f"{self._load:.0%}. Try --set {first}, and if they go on, --set {second}"
        )
