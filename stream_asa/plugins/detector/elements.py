"""Proposes elements, from the maps of activity and onsets that `elements.onnx` draws."""

import numpy as np

from stream_asa.dsp.arrays import Floats, Ints, Records
from stream_asa.dsp.columns import Columns
from stream_asa.dsp.framing import Framing
from stream_asa.dsp.gammatone import CHANNELS
from stream_asa.dsp.jit import kernel
from stream_asa.plugins.detector.network import bound, session
from stream_asa.plugins.elements import DETECTOR_PROPOSALS, NOISE, OPEN, PROPOSAL

# The network hears these columns, counted back from the newest.
HEARD_AGES = (0, 1, 2, 3, 5, 9)
# Its maps have a cell for each pitch of a tone, then for each f0, then one for noise.
LOWEST_HZ = 60.0
CELLS_PER_OCTAVE = 36
PITCH_CELLS = 260
CELLS = 2 * PITCH_CELLS + 1
ONSET_COLUMNS = 3  # an onset is marked for this long

_START_ACTIVITY, _END_ACTIVITY, _SURE_ONSET = 0.2, 0.12, 0.25
_NEW_PER_COLUMN = 3
_RENEW_COLUMNS = 14  # a sound that goes on is proposed again, in case the tracker has lost it
_REACH_CELLS = 3
_HISTORY = HEARD_AGES[-1] + 1


class ElementFinder:
    def __init__(self, framing: Framing) -> None:
        self.proposals = np.zeros(DETECTOR_PROPOSALS, PROPOSAL)
        self._cells = np.zeros(DETECTOR_PROPOSALS, np.int64)
        self.columns = Columns(framing)
        self._history = np.zeros((_HISTORY, CHANNELS), np.float32)
        self._heard = np.zeros((1, len(HEARD_AGES) * CHANNELS), np.float32)
        self._maps = np.zeros((2, CELLS), np.float32)
        self._graph = bound(session("elements"), [self._heard], [self._maps])
        self._row = 0

    def update(self, samples: Floats) -> None:
        columns = self.columns
        columns.add(samples)
        if columns.is_new:
            now = columns.count - 1
            _hear(columns.power, columns.floor, now, self._history, self._heard)
            self._graph()
            _follow(self._maps, now, self.proposals, self._cells)
            self._row = _propose(self._maps, now, self.proposals, self._cells, self._row)


@kernel
def _hear(power: Floats, floor: float, now: int, history: Floats, heard: Floats) -> None:
    """heard: the log of each level over today's floor."""
    for c in range(CHANNELS):
        history[now % _HISTORY, c] = power[c]
        for i, age in enumerate(HEARD_AGES):
            heard[0, i * CHANNELS + c] = np.log1p(history[(now - age) % _HISTORY, c] / floor)


@kernel
def _neighbourhood(cell: int) -> tuple[int, int]:
    first = cell - cell % PITCH_CELLS
    return max(cell - _REACH_CELLS, first), min(cell + _REACH_CELLS + 1, first + PITCH_CELLS, CELLS)


@kernel
def _follow(maps: Floats, now: int, proposals: Records, cells: Ints) -> None:
    """Moves each open proposal along its ridge, and closes it where the ridge ends."""
    for row in range(DETECTOR_PROPOSALS):
        if proposals[row].offset == OPEN:
            first, end = _neighbourhood(cells[row])
            for cell in range(first, end):
                if maps[0, cell] > maps[0, cells[row]]:
                    cells[row] = cell
            if maps[0, cells[row]] < _END_ACTIVITY:
                proposals[row].offset = now


@kernel
def _propose(maps: Floats, now: int, proposals: Records, cells: Ints, next_row: int) -> int:
    """Takes the highest peaks, which it erases. New proposals replace the oldest."""
    for _ in range(_NEW_PER_COLUMN):
        cell, strength = -1, 0.0
        for other in range(CELLS):
            if (
                maps[0, other] > _START_ACTIVITY
                and maps[1, other] + 0.1 * maps[0, other] > strength
            ):
                cell, strength = other, maps[1, other] + 0.1 * maps[0, other]
        if cell < 0:
            break
        first, end = _neighbourhood(cell)
        recent = now - (ONSET_COLUMNS + 1 if maps[1, cell] > _SURE_ONSET else _RENEW_COLUMNS)
        row = -1
        for other in range(DETECTOR_PROPOSALS):
            known = proposals[other]
            if known.offset == OPEN and known.onset >= recent and first <= cells[other] < end:
                row = other
        if row < 0:
            row, next_row = next_row, (next_row + 1) % DETECTOR_PROPOSALS
            proposals[row].onset, proposals[row].offset = max(now - 1, 0), OPEN
            proposals[row].kind, proposals[row].strength = cell // PITCH_CELLS, 0
        if strength > proposals[row].strength and now - proposals[row].onset <= ONSET_COLUMNS:
            proposals[row].strength, proposals[row].hz = strength, _peak_hz(maps[0], cell)
            cells[row] = cell
        for other in range(first, end):
            maps[0, other] = 0
    return next_row


@kernel
def _peak_hz(activity: Floats, cell: int) -> float:
    if cell // PITCH_CELLS == NOISE:
        return 0.0
    first, end = _neighbourhood(cell)
    total = moment = 0.0
    for other in range(first, end):
        total += activity[other] ** 2
        moment += activity[other] ** 2 * (other % PITCH_CELLS)
    return float(LOWEST_HZ * 2 ** (moment / total / CELLS_PER_OCTAVE))
