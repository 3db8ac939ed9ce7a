"""Wang-Terman relaxation oscillators in their LEGION form (Wang and Terman 1995).

    dx/dt = 3x - x^3 + 2 - y + noise + stimulus + excitation - inhibition
    dy/dt = EPSILON (GAMMA (1 + tanh(x / BETA)) - y)

A stimulated unit rests for most of a period and is then briefly active. Linked units pull each
other up together; the inhibitor, on while any unit is active, holds all others back.
"""

import math

import numpy as np

from stream_asa.dsp.arrays import Floats, Record
from stream_asa.dsp.jit import inner_kernel
from stream_asa.plugins.oscillators.layout import BINS, CHANNELS, LANES, PLAIN_CHANNELS

F = np.float32
EPSILON, GAMMA, BETA = F(0.02), F(10), F(0.1)
STIMULUS, EXCITATION, INHIBITION = F(0.2), F(8), F(1)
ACTIVE_X, INHIBITING_Z, INHIBITOR_RATE = F(-0.5), F(0.4), 3.0
NOISE_MEAN, NOISE_SD = -0.02, 0.02
STEP = F(0.2)
PERIOD_STEPS = 1310

_INHIBITOR_STEP = F(1 - math.exp(-INHIBITOR_RATE * STEP))
_VOLLEY_GAP_STEPS = 30  # jumps no further apart are one volley
_LONE_KNEE = 4.5  # with no excitation, a unit has fallen before y gets here
_LONG_LINK = F(0.15)
_NOISE_SIZE = 8192
UNITS = CHANNELS * BINS
_PAD = 64  # silent units before and after the grid, so that neighbours need no test

SHEET = np.dtype(
    [
        ("x", "f4", UNITS),
        ("y", "f4", UNITS),
        ("stimulus", "f4", UNITS),
        ("weights", "f4", (4, UNITS)),  # from the bin below and above, the channel below and above
        ("active", "f4", UNITS + 2 * _PAD),
        ("long_weights", "f4", (CHANNELS, BINS)),
        ("long_input", "f4", UNITS),
        ("drive", "f4", UNITS),  # all but the noise and the inhibitor
        ("fired", "f4", UNITS),  # 1 if it was active in the last run
        ("noise", "f4", _NOISE_SIZE + UNITS),
        ("z", "f4"),
        ("inhibition", "f4"),
        ("steps", "i8"),
        ("draw", "i8"),
    ],
    align=True,
)
"""Layer 1: a unit for each cell of the map."""

BINDER = np.dtype(
    [
        ("x", "f4", LANES),
        ("y", "f4", LANES),
        ("stimulus", "f4", LANES),
        ("links", "u4", LANES),  # bit k: unit k excites this one
        ("volley", "i8", LANES),  # the last in which it jumped
        ("was_held", "u1", LANES),  # by others, when it was last active
        ("fired_at", "i8", LANES),
        ("noise", "f4", _NOISE_SIZE + LANES),
        ("z", "f4"),
        ("excitation", "f4"),
        ("inhibition", "f4"),
        ("active", "u4"),
        ("volleys", "i8"),
        ("last_jump", "i8"),
        ("steps", "i8"),
        ("draw", "i8"),
    ],
    align=True,
)
"""Layer 2: a unit for each channel."""


def set_up(layer: Record, rng: np.random.Generator) -> None:
    layer["x"], layer["y"] = -1.8, rng.uniform(0.2, 4.2, len(layer["y"]))
    layer["noise"] = rng.normal(NOISE_MEAN, NOISE_SD, len(layer["noise"]))
    layer["stimulus"], layer["inhibition"] = -STIMULUS, INHIBITION


@inner_kernel
def step_unit(x: np.float32, y: np.float32, drive: np.float32) -> tuple[np.float32, np.float32]:
    """Damped on the stiff outer branches, which lets the step be four times RK4's."""
    square = x * x
    slope = x * (F(3) - square) + F(2) - y + drive
    x_next = x + STEP * slope / (F(1) + F(3) * STEP * max(square - F(1), F(0)))
    target = GAMMA * (F(1) + min(max(x / BETA, F(-1)), F(1))) + F(1e-9)
    return x_next, y + STEP * EPSILON * (target - y)


@inner_kernel
def _next_noise(layer: Record) -> np.uint64:
    layer.draw = (layer.draw * 1103515245 + 12345) & 0x7FFFFFFF
    return np.uint64((layer.draw >> 12) % _NOISE_SIZE)


@inner_kernel
def _inhibit(layer: Record, any_active: bool) -> None:
    layer.z += _INHIBITOR_STEP * (F(any_active) + F(1e-9) - layer.z)


@inner_kernel
def link_sheet(sheet: Record, cells: Floats, clear: Record, least: float, coupling: float) -> None:
    """Cells above `least` are stimulated. Links weaken with the difference of their inputs.

    `clear` marks the channels whose bins mean the same as those of the first four.
    """
    total = F(coupling * EXCITATION)
    for c in range(CHANNELS):
        for b in range(BINS):
            i, own, weight_sum = c * BINS + b, cells[c, b], F(1e-9)
            sheet.stimulus[i] = STIMULUS if own > least else -STIMULUS
            for side, (k, n) in enumerate(((c, b - 1), (c, b + 1), (c - 1, b), (c + 1, b))):
                weight = F(0)
                if own > least and 0 <= k < CHANNELS and 0 <= n < BINS and cells[k, n] > least:
                    weight = F(1) - F(0.6) * abs(own - cells[k, n])
                sheet.weights[side, i] = weight
                weight_sum += weight
            for side in range(4):
                sheet.weights[side, i] *= total / weight_sum
            sheet.long_weights[c, b] = total * _LONG_LINK * F(clear[c] and own > least)


@inner_kernel
def _send_long_links(sheet: Record, active: Floats) -> None:
    """A ridge in the clear high channels excites the same bin of the ambiguous first four."""
    for b in range(BINS):
        sheet.long_input[b] = 0
    for c in range(PLAIN_CHANNELS, CHANNELS):
        for b in range(BINS):
            sent = sheet.long_weights[c, b] * active[_PAD + c * BINS + b]
            sheet.long_input[b] = max(sheet.long_input[b], sent)
    for c in range(PLAIN_CHANNELS - 1, -1, -1):
        for b in range(BINS):
            sheet.long_input[c * BINS + b] = sheet.long_input[b] * F(sheet.long_weights[c, b] > 0)


@inner_kernel
def _sum_drives(sheet: Record) -> None:
    w, active = sheet.weights, sheet.active
    for i in range(UNITS):
        drive = sheet.stimulus[i] + sheet.long_input[i]
        drive += w[0, i] * active[_PAD + i - 1] + w[1, i] * active[_PAD + i + 1]
        drive += w[2, i] * active[_PAD + i - BINS] + w[3, i] * active[_PAD + i + BINS]
        sheet.drive[i] = drive


@inner_kernel
def run_sheet(sheet: Record, steps: int) -> None:
    for i in range(UNITS):
        sheet.fired[i] = 0
    is_stale = True
    for _ in range(steps):
        if sheet.steps % 16 == 0:  # a jump takes longer than that
            _send_long_links(sheet, sheet.active)
            is_stale = True
        if is_stale:  # on most steps no unit has jumped
            _sum_drives(sheet)
        held = sheet.inhibition * F(sheet.z > INHIBITING_Z)
        start, count, jumps = _next_noise(sheet), F(0), F(0)
        for i in range(UNITS):
            drive = sheet.drive[i] + sheet.noise[start + np.uint64(i)] - held
            x, sheet.y[i] = step_unit(sheet.x[i], sheet.y[i], drive)
            active = F(x > ACTIVE_X)
            count, jumps = count + active, jumps + abs(active - sheet.active[_PAD + i])
            sheet.x[i], sheet.active[_PAD + i] = x, active
            sheet.fired[i] += F(x > 0)  # max() would be a masked store, which is slow on AMD
        _inhibit(sheet, bool(count > 0))
        sheet.steps, is_stale = sheet.steps + 1, bool(jumps > 0)
    for i in range(UNITS):
        sheet.fired[i] = F(sheet.fired[i] > 0)


@inner_kernel
def run_binder(binder: Record, steps: int) -> None:
    """Any active linked unit excites fully. With summed links, one could stay out of step."""
    for _ in range(steps):
        held = binder.inhibition * F(binder.z > INHIBITING_Z)
        start, before, active = _next_noise(binder), binder.active, np.uint32(0)
        for i in range(LANES):
            drive = binder.stimulus[i] + binder.noise[start + np.uint64(i)] - held
            drive += binder.excitation * F(np.uint32(binder.links[i] & before) != 0)
            x, binder.y[i] = step_unit(binder.x[i], binder.y[i], drive)
            binder.x[i] = x
            active = np.uint32(active | np.uint32(np.uint32(x > ACTIVE_X) << np.uint32(i)))
        binder.active = active
        binder.steps += 1
        _inhibit(binder, active != 0)
        if active != before:
            _note_jumps(binder, int(before), int(active))


@inner_kernel
def _note_jumps(binder: Record, before: int, active: int) -> None:
    """Units can jump together by chance. One that others have held up comes down much later."""
    if active & ~before:
        binder.volleys += before == 0 or binder.steps - binder.last_jump > _VOLLEY_GAP_STEPS
        binder.last_jump = binder.steps
    for i in range(CHANNELS):
        if (active & ~before) >> i & 1:
            binder.volley[i], binder.fired_at[i] = binder.volleys, binder.steps
        elif (before & ~active) >> i & 1:
            binder.was_held[i] = binder.y[i] > _LONE_KNEE
