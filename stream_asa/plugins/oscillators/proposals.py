"""Turns groups into proposals of elements. They depend on the audio alone, never on a particle."""

from stream_asa.dsp.arrays import Records
from stream_asa.dsp.jit import record_kernel
from stream_asa.plugins.elements import GROUP_PROPOSALS, HARMONIC, OPEN
from stream_asa.plugins.oscillators.state import GROUPS

_ROWS = GROUP_PROPOSALS // GROUPS
_LAG_COLUMNS = 2  # from a sound's onset to its group's first volley
_SAME_PITCH = 0.06
_RENEW_COLUMNS = 20
_STRENGTH = 0.3  # for a group of every channel; the detector's surest proposals have 1
_LEAST_VOTES = 0.3


@record_kernel
def propose(nets: Records, now: int, proposals: Records) -> None:
    """Once a column. Each stream has rows of its own, and a new proposal takes the oldest."""
    net = nets[0]
    for stream in range(GROUPS):
        hz, votes = net.pitch_hz[stream], net.votes_now[stream]
        is_new = hz > 0 and votes > _LEAST_VOTES
        oldest = stream * _ROWS
        for row in range(stream * _ROWS, (stream + 1) * _ROWS):
            known = proposals[row]
            oldest = row if known.onset < proposals[oldest].onset else oldest
            if known.offset == OPEN:
                if votes == 0:
                    known.offset = max(now - 1, known.onset + 1)
                elif abs(hz / known.hz - 1) < _SAME_PITCH and now - known.onset < _RENEW_COLUMNS:
                    is_new = False
        if is_new:
            new = proposals[oldest]
            new.onset, new.offset = max(now - _LAG_COLUMNS, 1), OPEN
            new.kind, new.hz, new.strength = HARMONIC, hz, _STRENGTH * votes
