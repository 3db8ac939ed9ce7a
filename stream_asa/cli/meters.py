"""Shows the engine's status: bars in a terminal, plain lines when piped."""

import math

import numpy as np
from rich.live import Live
from rich.text import Text

from stream_asa.cli.terminal import console, say
from stream_asa.live.messages import Status
from stream_asa.plugins.scene_report import described
from stream_asa.presets.schema import Preset

_RANGE_DB = 60
_BAR_CELLS = 30
_FALL_PER_STATUS = 0.8
_LINE_EVERY_S = 1.0


def _level_db(peak: float) -> float:
    return 20 * math.log10(peak) if peak > 1e-6 else -math.inf


class Meters:
    def __init__(self, preset: Preset, rate_hz: int) -> None:
        self._streams, self._rate_hz = preset.streams(), rate_hz
        self._destinations = [
            f"-> {','.join(map(str, route.to))}"
            + (f" at {route.gain_db:g} dB" * bool(route.gain_db))
            if (route := preset.routes.get(stream)) and column[[o - 1 for o in route.to]].any()
            else "in the floor or dry mix"
            if column.any()
            else "off"
            for stream, column in zip(self._streams, preset.gains().T, strict=True)
        ]
        self._peaks = np.zeros(len(self._streams))
        self._load: float | None = None
        self._next_line_s = 0.0
        screen = console()
        self._live = None
        if screen.is_terminal and not screen.is_dumb_terminal:
            shared = console(stderr=True).is_terminal
            self._live = Live(console=screen, auto_refresh=False, redirect_stderr=shared)
            self._live.start()

    def close(self) -> None:
        if self._live:
            self._live.stop()

    def show(self, status: Status, delay_samples: int, muted: bool) -> None:
        self._load = status.load if self._load is None else 0.9 * self._load + 0.1 * status.load
        self._peaks = np.maximum(self._peaks, status.stream_peaks)
        health = (
            f"delay {1000 * delay_samples / self._rate_hz:.1f} ms + device, "
            f"load {self._load:.0%}, dropouts {status.dropouts}"
        )
        sources = {name: described(o.kind, o.hz) for name, o in status.occupants.items()}
        if self._live:
            self._live.update(self._bars(sources, health, muted), refresh=True)
            self._peaks *= _FALL_PER_STATUS
        elif (now_s := status.frames / self._rate_hz) >= self._next_line_s:
            self._next_line_s = now_s + _LINE_EVERY_S
            levels = zip(self._streams, map(_level_db, self._peaks), strict=True)
            shown = ", ".join(
                f"{stream} {level_db:.0f} dB"
                + (f" ({sources[stream]})" if stream in sources else "")
                for stream, level_db in levels
            )
            say(f"{now_s:.0f} s: {shown} | {health}{', MUTED' * muted}")
            self._peaks[:] = 0

    def _bars(self, sources: dict[str, str], health: str, muted: bool) -> Text:
        text = Text(no_wrap=True, overflow="crop")
        for stream, peak, to in zip(self._streams, self._peaks, self._destinations, strict=True):
            level_db = _level_db(peak)
            lit = round(_BAR_CELLS * min(max(1 + level_db / _RANGE_DB, 0), 1))
            colour = "red" if level_db > -1 else "yellow" if level_db > -9 else "green"
            text.append(f"\n{stream:<10} ").append("█" * lit, colour)
            text.append("·" * (_BAR_CELLS - lit), "dim").append(f" {level_db:4.0f} dB  {to}")
            text.append(f"  {sources.get(stream, '')}".rstrip(), "cyan")
        return text.append(f"\n{health}").append("  MUTED" * muted, "bold red")
