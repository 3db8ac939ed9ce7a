"""Shows the engine's status: bars in a terminal, plain lines when piped."""

import math
import time

from rich.live import Live
from rich.text import Text

from stream_asa.cli.terminal import console, printable, say
from stream_asa.control.desk import Desk
from stream_asa.control.readings import Readings
from stream_asa.control.show import Setup
from stream_asa.live.messages import Status
from stream_asa.plugins.scene_report import described

_RANGE_DB = 60
_BAR_CELLS = 30
_FALL_PER_REFRESH = 0.8
_LINE_EVERY_S = 1.0


def _level_db(peak: float) -> float:
    return 20 * math.log10(peak) if peak > 1e-6 else -math.inf


def _destination(setup: Setup, stream: str) -> str:
    route, gains = setup.route(stream), setup.preset.gains()[:, setup.targets.streams.index(stream)]
    if route.mute or not gains.any():
        return "muted" if route.mute else "off"
    if not route.to:
        return "in the floor or dry mix"
    return f"-> {','.join(map(str, route.to))}" + f" at {route.gain_db:.3g} dB" * bool(
        route.gain_db
    )


class Meters:
    def __init__(self) -> None:
        self._readings, self._next_line_s = Readings(), 0.0
        self._setup: Setup | None = None
        self._destinations: dict[str, str] = {}
        screen = console()
        self._live = None
        if screen.is_terminal and not screen.is_dumb_terminal:
            shared = console(stderr=True).is_terminal
            self._live = Live(console=screen, auto_refresh=False, redirect_stderr=shared)

    @property
    def is_live(self) -> bool:
        return self._live is not None

    def close(self) -> None:
        if self._live:
            self._live.stop()

    def add(self, status: Status, rate_hz: int) -> None:
        self._readings.add(status, rate_hz)

    def show(self, desk: Desk, typed: str) -> None:
        readings, setup = self._readings, desk.playing
        if setup is not self._setup:
            self._setup = setup
            self._destinations = {s: _destination(setup, s) for s in setup.targets.streams}
        health = (
            f"delay {readings.delay_ms:.1f} ms + device, load {readings.load:.0%}, "
            f"dropouts {readings.dropouts}"
        )
        flags = [
            *["MUTED"] * bool(desk.is_held or setup.preset.mixer.mute),
            *["RECORDING"] * bool(desk.recorder),
            *["NO SOUND"] * (not desk.link.is_playing),
        ]
        sources = {name: described(o.kind, o.hz) for name, o in readings.occupants.items()}
        if self._live:
            self._live.start()
            self._live.update(
                self._bars(sources, health, flags).append(f"\n> {typed}"), refresh=True
            )
            readings.fall(_FALL_PER_REFRESH)
        elif time.monotonic() >= self._next_line_s:
            self._next_line_s = time.monotonic() + _LINE_EVERY_S
            shown = ", ".join(
                f"{stream} {_level_db(peak):.0f} dB"
                + (f" ({sources[stream]})" if stream in sources else "")
                + " muted" * setup.route(stream).mute
                for stream, peak in readings.peaks.items()
            )
            say(", ".join([f"{readings.seconds:.0f} s: {shown} | {health}", *flags]))
            readings.fall(0)

    def _bars(self, sources: dict[str, str], health: str, flags: list[str]) -> Text:
        text, peaks = Text(no_wrap=True, overflow="crop"), self._readings.peaks
        width = max(map(len, peaks), default=0)
        for stream, peak in peaks.items():
            level_db, to = _level_db(peak), self._destinations.get(stream, "")
            lit = round(_BAR_CELLS * min(max(1 + level_db / _RANGE_DB, 0), 1))
            colour = "red" if level_db > -1 else "yellow" if level_db > -9 else "green"
            text.append(f"\n{printable(stream):<{width}}  ").append("█" * lit, colour)
            text.append("·" * (_BAR_CELLS - lit), "dim").append(f" {level_db:4.0f} dB  {to}")
            text.append(f"  {sources.get(stream, '')}".rstrip(), "cyan")
        return text.append(f"\n{health}  ").append("  ".join(flags), "bold red")
