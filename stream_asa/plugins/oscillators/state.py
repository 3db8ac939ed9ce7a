"""The main tuned numbers of the network, and all its memory in one record."""

from dataclasses import asdict, dataclass

import numpy as np

from stream_asa.plugins.oscillators.layers import BINDER, SHEET
from stream_asa.plugins.oscillators.layout import BINS, CHANNELS
from stream_asa.plugins.oscillators.maps import MAPS_STATE

GROUPS = 2
NO_GROUP = -1
PITCHES = 128
PITCHES_HZ = np.geomspace(70, 420, PITCHES).astype(np.float32)
AXIS = 160  # rows of either map are compared on one axis of log frequency
AXIS_LOWEST_HZ, AXIS_PER_OCTAVE = 50.0, 23.0
MASK_BINS = 176  # to 5.5 kHz. Higher ones follow the last.


@dataclass(frozen=True)
class Tuning:
    window_s: float = 0.02
    """The mean age of what the CAM shows."""
    flat_depth: float = 0.02
    """With `map: auto`, a channel whose envelope is modulated less than this shows the CSM."""
    least_cell: float = 0.3
    least_power: float = 5e-05
    """Of the loudest channel. A quieter one is not stimulated."""
    unfired: float = 0.3
    """What a cell counts while its unit has not fired."""
    level_exponent: float = 0.25
    """On a channel's power, for its vote."""

    likeness: float = 0.7
    """The pitch-free rule links rows whose cosine is above this."""
    tooth_hz: float = 6.0
    tooth_part: float = 0.025
    """A comb's tooth reaches this far, plus this part of its frequency."""
    harmonic_exponent: float = 0.47
    fit_memory: float = 0.29
    least_fit: float = 0.18
    second_gain: float = 0.09
    """A second comb must raise the fit by this part."""

    least_vote: float = 0.11
    """The part of all votes that a volley needs to be a group."""
    recent_hops: float = 4
    lasting_hops: float = 600
    lasting_weight: float = 2.0
    pitch_spread: float = 5.0
    """On the common axis."""
    habit: float = 0.1
    """How far a lone group leans to the stream that has carried more."""
    solo_habit: float = 0.9
    """And how much further, if the streams' lasting pitches are as close as one voice's."""
    apart: float = 11.0
    """On the common axis: two pitches that are no nearer are taken for two voices."""
    lasting_spread: float = 6.0
    lesson_exponent: float = 3.0
    presence_hops: float = 35.0

    line_hz: float = 10.0
    line_part: float = 0.02
    comb_floor: float = 0.084
    rival: float = 0.22
    """A group's prior claim on another's channel, against 1 on its own."""
    stray: float = 0.55
    """And on a channel of none."""
    rest_owned: float = 0.006
    rest_stray: float = 0.42
    refit: float = 0.33
    claim_step: float = 0.4
    mask_step: float = 0.95


NETWORK = np.dtype(
    [
        ("tuning", [(name, "f8") for name in asdict(Tuning())]),
        ("maps", MAPS_STATE),
        ("sheet", SHEET),
        ("binder", BINDER),
        # What layer 1 passes on.
        ("clear", "u1", CHANNELS),
        ("trace", "f4", (CHANNELS, BINS)),
        ("rows", "f4", (CHANNELS, BINS)),  # each sums to 1, or is empty
        ("votes", "f4", CHANNELS),
        ("vectors", "f4", (CHANNELS, AXIS)),
        ("fits", "f4", (CHANNELS, PITCHES)),
        ("salience", "f4", PITCHES),
        # Groups, the strongest first.
        ("group_of", "i8", CHANNELS),
        ("group_votes", "f4", GROUPS),
        ("group_hz", "f8", GROUPS),
        ("signatures", "f4", (GROUPS, AXIS)),
        # Streams.
        ("owner", "i8", CHANNELS),
        ("recent", "f4", (GROUPS, AXIS)),
        ("lasting", "f8", GROUPS),  # its usual place on the axis
        ("places", "f8", GROUPS),
        ("carried", "f8", GROUPS),
        ("votes_now", "f4", GROUPS),
        ("pitch_hz", "f8", GROUPS),
        ("presence", "f4", GROUPS),
        # Proposals: each stream's pitch in the last column, and for how many it has held.
        ("last_hz", "f8", GROUPS),
        ("held_columns", "i8", GROUPS),
        # Masks. The residual is last.
        ("bin_channel", "i8", MASK_BINS),
        ("bin_part", "f4", MASK_BINS),
        ("claims", "f4", (GROUPS + 1, CHANNELS)),
        ("weights", "f4", (GROUPS + 1, CHANNELS)),
        ("found", "f4", (GROUPS + 1, CHANNELS)),
        ("combs", "f4", (GROUPS, MASK_BINS)),
        ("shares", "f4", (GROUPS + 1, MASK_BINS)),
    ],
    align=True,
)
