"""The meters and counters that a display shows, gathered from the engines' statuses."""

from stream_asa.engine.delay import total_samples
from stream_asa.live.messages import Status
from stream_asa.plugins.firing import Firing
from stream_asa.plugins.scene_report import Occupant


class Readings:
    """Time and dropouts count on when the devices are opened again."""

    def __init__(self) -> None:
        self.peaks: dict[str, float] = {}
        self.occupants: dict[str, Occupant] = {}
        self.firing: Firing | None = None
        self.load = self.seconds = self.delay_ms = 0.0
        self.dropouts = self._frames = self._own_dropouts = 0

    def add(self, status: Status, rate_hz: int) -> None:
        frames, gaps, xruns, ring_samples = status.counters
        if frames < self._frames:
            self._frames = self._own_dropouts = 0
        self.load += (status.load - self.load) * (0.05 if self.seconds else 1)
        self.seconds += (frames - self._frames) / rate_hz
        self.dropouts += max(gaps + xruns - self._own_dropouts, 0)
        self._frames, self._own_dropouts = frames, gaps + xruns
        self.delay_ms = 1000 * (total_samples(status.delay_items) + ring_samples) / rate_hz
        self.peaks = {s: max(peak, self.peaks.get(s, 0)) for s, peak in status.stream_peaks.items()}
        for report in status.reports:
            self.occupants, self.firing = report.occupants, report.firing

    def fall(self, factor: float) -> None:
        self.peaks = {stream: factor * peak for stream, peak in self.peaks.items()}
