"""Turns a status into what every page draws, once for all of them."""

import base64
import json
import math
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_asa import palette
from stream_asa.control.readings import Readings
from stream_asa.dsp.arrays import Floats
from stream_asa.dsp.erb import CHANNELS
from stream_asa.dsp.framing import Framing
from stream_asa.dsp.stream_columns import StreamColumns
from stream_asa.live.messages import Chunk, Status
from stream_asa.plugins.firing import Firing

_COLUMN_S, _KEPT = 1 / 80, 0.995
_LEAST_TOP_DB, _FALL_DB = 55.0, 0.02


def _packed(array: NDArray[Any]) -> str:
    return base64.b64encode(np.asarray(array, np.uint8).tobytes()).decode()


class Painter:
    def __init__(self) -> None:
        self.readings = Readings()
        self._made_for: object = None
        self._top_db = _LEAST_TOP_DB
        self._recent = np.ones((0, CHANNELS))

    def paint(self, status: Status, rate_hz: int) -> tuple[str, list[bytes]]:
        """Returns the frame, and the outputs' sound: their count, then 16-bit samples."""
        readings = self.readings
        columns = [self._colours(chunk, rate_hz) for chunk in status.chunks if chunk.streams]
        frame = {
            "type": "frame",
            "columns": _packed(np.concatenate(columns)) if columns else "",
            "heights": list(zip(status.stream_peaks, self._heights(), strict=False)),
            "peaksDb": [
                [s, round(20 * math.log10(p + 1e-6), 1)] for s, p in status.stream_peaks.items()
            ],
            "sources": [asdict(o) | {"stream": s} for s, o in readings.occupants.items()],
            "firing": readings.firing and _firing(readings.firing),
            "delayMs": round(readings.delay_ms, 1),
            "load": round(readings.load, 3),
            "dropouts": readings.dropouts,
        }
        played = (chunk.played for chunk in status.chunks if chunk.played is not None)
        sound = [np.r_[p.shape[1], 32767 * p.ravel()].astype("<i2").tobytes() for p in played]
        return json.dumps(frame), sound

    def _heights(self) -> list[float]:
        """Where each stream's sound has lately lain, from 0 at the bottom to 1."""
        middles = (np.arange(CHANNELS) + 0.5) / CHANNELS
        return list((self._recent @ middles / self._recent.sum(axis=1)).round(3).tolist())

    def _colours(self, chunk: Chunk, rate_hz: int) -> Floats:
        """(columns, channels, RGB). The brightest follows the level, whatever the gain."""
        if self._made_for != (made_for := (len(chunk.streams), rate_hz)):
            self._made_for, count = made_for, len(chunk.streams)
            self._columns = StreamColumns(Framing.at(rate_hz), count, round(_COLUMN_S * rate_hz))
            self._tints = np.array([list(bytes.fromhex(c[1:])) for c in palette.colours(count)])
            self._recent = np.ones((count, CHANNELS))
        power = self._columns.add(np.stack(list(chunk.streams.values()))) + 1e-6
        self._recent = _KEPT ** len(power) * self._recent + power.sum(axis=0)
        level_db = 10 * np.log10(power.sum(axis=1))
        self._top_db = level_db.max(
            initial=max(self._top_db - _FALL_DB * len(power), _LEAST_TOP_DB)
        )
        return np.asarray(palette.painted(power, self._tints, level_db - self._top_db + 4), "f4")


def _firing(firing: Firing) -> dict[str, Any]:
    return {
        "cells": _packed(127 * firing.cells + 128 * firing.sheet),
        "groups": firing.groups.tolist(),
    }
