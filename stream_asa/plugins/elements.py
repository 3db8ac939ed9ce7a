"""Proposals of elements: what a plugin that hears passes to the tracker.

An element is one unbroken sound of one kind. Times count the columns of `dsp.columns`.
"""

import numpy as np

ELEMENT_KINDS = ("tone", "harmonic", "noise")
TONE, HARMONIC, NOISE = range(len(ELEMENT_KINDS))

OPEN = 2**60
"""The offset of what is still sounding."""

DETECTOR_PROPOSALS, GROUP_PROPOSALS = 48, 12
MAX_PROPOSALS = DETECTOR_PROPOSALS + GROUP_PROPOSALS
PROPOSAL = np.dtype(
    [
        ("onset", "i8"),
        ("offset", "i8"),  # the first column without it
        ("kind", "i8"),
        ("hz", "f8"),  # at its onset: the frequency or f0; 0 for noise
        ("strength", "f8"),  # 0 is an empty row, and 1 the detector at its surest
    ]
)
"""`element_proposals` and `group_proposals` are arrays of these. A proposal keeps its row."""
