"""Turns groups into proposals of elements. They depend on the audio alone, never on a particle."""

from stream_asa.dsp.arrays import Record, Records
from stream_asa.dsp.jit import inner_kernel, record_kernel
from stream_asa.plugins.elements import GROUP_PROPOSALS, HARMONIC, OPEN
from stream_asa.plugins.oscillators.layout import CHANNELS
from stream_asa.plugins.oscillators.state import GROUPS

_ROWS = GROUP_PROPOSALS // GROUPS
_HELD_COLUMNS = 1  # noise forms groups by chance, but not twice at one pitch
# From a sound's onset to its proposal. That is too late for the tracker's births, so its moves
# bring the element in.
_LAG_COLUMNS = 2 + _HELD_COLUMNS
_SAME_PITCH = 0.06
_RENEW_COLUMNS = 20  # moves reach back only so far, so a lasting voice gets later onsets too
_STRENGTH = 0.75  # for a group of every channel; the detector's surest proposals have 1
_LEAST_SHARE = 0.1
_LEAST_JOINT_SHARE = 0.35  # in a scene that is less plainly voiced, proposals only cost moves


@inner_kernel
def _beating_share(net: Record, stream: int) -> float:
    """Of all votes. Only where harmonics beat together is a comb more than a few tones."""
    own, total = 0.0, 1e-9
    for c in range(CHANNELS):
        own += net.votes[c] * (net.owner[c] == stream and not net.maps.is_csm[c])
        total += net.votes[c]
    return own / total


@record_kernel
def propose(nets: Records, now: int, proposals: Records) -> None:
    """Once a column. Each stream has rows of its own, and a new proposal takes the oldest."""
    net, joint_share = nets[0], 0.0
    for stream in range(GROUPS):
        joint_share += _beating_share(net, stream)
    for stream in range(GROUPS):
        hz, votes = net.pitch_hz[stream], net.votes_now[stream]
        share = _beating_share(net, stream)
        is_heard = hz > 0 and share > _LEAST_SHARE and joint_share > _LEAST_JOINT_SHARE
        has_held = is_heard and abs(net.last_hz[stream] / hz - 1) < _SAME_PITCH
        net.last_hz[stream] = hz * is_heard
        net.held_columns[stream] = net.held_columns[stream] + 1 if has_held else 0
        is_new = net.held_columns[stream] >= _HELD_COLUMNS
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
            new.kind, new.hz, new.strength = HARMONIC, hz, _STRENGTH * share
