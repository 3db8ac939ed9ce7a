"""What the network and the code around it agree on. A change here needs a new training."""

import numpy as np

from stream_asa.dsp.arrays import Doubles, Floats, Ints

KINDS = ("voice", "tonal", "transient", "ambience")
SLOTS = ("slot1", "slot2", "residual")
"""Of the talker model. Two voices, which may swap at any pause."""
HEAD_ROWS = ("dry voice", "tonal", "transient", "ambience", "late voice")
"""The head's masks. The voice is the first and the last together."""
LOOKAHEAD_HOPS = 2

BANDS = 128
FEATURES = 10
SINGLE_BIN_BANDS = 80
# The network has a position for every four bands, which hears them and its neighbours'.
STRIDE_BANDS = 4
POSITIONS = BANDS // STRIDE_BANDS
PATCH_SIZE = 3 * STRIDE_BANDS * FEATURES

# One band per bin up to 2.5 kHz, which resolves harmonics; then each is 8.3% wider, to 20 kHz.
CENTRE_BINS = np.concatenate(
    [
        np.arange(SINGLE_BIN_BANDS),
        SINGLE_BIN_BANDS - 1 + np.cumsum(1.083 ** np.arange(1, BANDS - SINGLE_BIN_BANDS + 1)),
    ]
)
HEARD_BINS = int(CENTRE_BINS[-1]) + 1

SILENT_POWER = 1e-17  # per bin; 38 dB below 16-bit dither
RELATIVE_FLOOR = 1e-7  # of the frame's mean band power; bands above Nyquist sit here
MEAN_DECAY = 0.995  # per hop: running means forget in about a second
MEAN_START_WEIGHT = 1e-4  # with no history, a running mean is the current value
GAMMATONE_RANGE_DB = 60.0

IDENTITY_HOPS = 4  # the identity network hears the mean of so many

# The talker model describes each slot on each hop, in views that are remembered for so long.
VIEW_SIZE = 16
VIEW_DECAYS = (0.975, 0.9998)  # per hop: a phrase of 0.2 s, and a timbre of 27 s
MOST_LOG_ODDS = 9.0


def band_neighbours(bins: int) -> tuple[Ints, Floats]:
    """For each bin: the band below it, and how far it lies towards the next, from 0 to 1."""
    position = np.interp(np.arange(bins), CENTRE_BINS, np.arange(BANDS))
    lower = np.minimum(position.astype(np.int64), BANDS - 2)
    return lower, (position - lower).astype(np.float32)


def band_triangles(bins: int) -> Doubles:
    """(bins, bands): each bin's part in each band. Rows sum to 1."""
    lower, upper_part = band_neighbours(bins)
    return np.asarray(np.maximum(0, 1 - abs((lower + upper_part)[:, None] - np.arange(BANDS))))


def band_widths_bins() -> Doubles:
    return np.asarray(band_triangles(HEARD_BINS).sum(axis=0))
