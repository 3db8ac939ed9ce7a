"""Reads groups from which units of layer 2 fire together, and keeps each on its stream."""

import math

import numpy as np

from stream_asa.dsp.arrays import Record
from stream_asa.dsp.jit import inner_kernel
from stream_asa.plugins.oscillators.layers import PERIOD_STEPS
from stream_asa.plugins.oscillators.layout import CHANNELS
from stream_asa.plugins.oscillators.links import add_bump, best_pitch, dot, normalise
from stream_asa.plugins.oscillators.state import AXIS, GROUPS, NO_GROUP, PITCHES, PITCHES_HZ

F = np.float32
_STRANGER, _FIRST_LESSON = 0.3, 0.003  # any pitch is so near to a stream that has carried less


@inner_kernel
def _is_firing(net: Record, c: int) -> bool:
    binder = net.binder
    is_recent = binder.was_held[c] and binder.steps - binder.fired_at[c] < 1.3 * PERIOD_STEPS
    return bool(binder.stimulus[c] > 0 and is_recent and net.group_of[c] == NO_GROUP)


@inner_kernel
def read_groups(net: Record) -> None:
    """The two volleys with the most votes."""
    volley, all_votes = net.binder.volley, 1e-9
    for c in range(CHANNELS):
        net.group_of[c] = NO_GROUP
        all_votes += net.votes[c]
    for group in range(GROUPS):
        best, most = -1, net.tuning.least_vote * all_votes
        for c in range(CHANNELS):
            if not _is_firing(net, c):
                continue
            votes, members = 0.0, 0
            for k in range(c, CHANNELS):
                if volley[k] == volley[c] and _is_firing(net, k):
                    votes, members = votes + net.votes[k], members + 1
            if votes > most and members > 1:
                best, most = volley[c], votes
        net.group_votes[group] = most / all_votes * (best >= 0)
        for c in range(CHANNELS):
            if volley[c] == best and _is_firing(net, c):
                net.group_of[c] = group


@inner_kernel
def describe_groups(net: Record, by_comb: bool) -> None:
    """A group's signature is its members' pitch or, without one, their mean row."""
    for group in range(GROUPS):
        signature = net.signatures[group]
        for i in range(AXIS):
            signature[i] = 0
        for p in range(PITCHES):
            net.salience[p] = 0
        for c in range(CHANNELS):
            if net.group_of[c] == group and by_comb:
                for p in range(PITCHES):
                    net.salience[p] += net.votes[c] * net.fits[c, p]
            elif net.group_of[c] == group:
                for i in range(AXIS):
                    signature[i] += net.votes[c] * net.vectors[c, i]
        net.group_hz[group] = by_comb * PITCHES_HZ[best_pitch(net)]
        if by_comb and net.group_votes[group] > 0:
            add_bump(signature, net.group_hz[group], net.tuning.pitch_spread, 1.0)
        normalise(signature)
        net.places[group] = 0
        for i in range(AXIS):
            net.places[group] += i * signature[i] ** 2


@inner_kernel
def _affinity(net: Record, group: int, stream: int) -> float:
    tuning, carried = net.tuning, net.carried[stream]
    near = 1 / (1 + ((net.places[group] - net.lasting[stream]) / tuning.lasting_spread) ** 2)
    near += (_STRANGER - near) * _FIRST_LESSON / (carried + _FIRST_LESSON)
    gap = abs(net.lasting[0] - net.lasting[1]) / tuning.apart
    habit = tuning.habit + tuning.solo_habit / (1 + gap**8)
    share = (carried + 1e-3 * (stream == 0)) / (net.carried[0] + net.carried[1] + 1e-3)
    fit = dot(net.signatures[group], net.recent[stream]) + tuning.lasting_weight * near
    return float(net.group_votes[group] * (fit + habit * share))


@inner_kernel
def follow_groups(net: Record) -> None:
    tuning = net.tuning
    straight = _affinity(net, 0, 0) + _affinity(net, 1, 1)
    crossed = int(_affinity(net, 0, 1) + _affinity(net, 1, 0) > straight)
    for c in range(CHANNELS):
        net.owner[c] = NO_GROUP if net.group_of[c] == NO_GROUP else net.group_of[c] ^ crossed
    any_group = net.group_votes[0] > 0
    for stream in range(GROUPS):
        group = stream ^ crossed
        votes = net.votes_now[stream] = net.group_votes[group]
        quick, slow = F(1 / tuning.recent_hops), any_group / tuning.lasting_hops
        for i in range(AXIS):
            heard = net.signatures[group, i] + F(1e-9)
            net.recent[stream, i] += quick * (heard - net.recent[stream, i])
        # Small groups are often chance ones, and teach little.
        lesson = votes**tuning.lesson_exponent
        net.carried[stream] += slow * (lesson + 1e-9 - net.carried[stream])
        change = net.places[group] - net.lasting[stream]
        net.lasting[stream] += slow * lesson * change / (net.carried[stream] + 1e-12)
        # Between two vowels, the last group heard keeps what there is.
        fading = math.exp(-(1 if any_group else 0.2) / tuning.presence_hops)
        net.presence[stream] = 1 if votes > 0 else max(fading * net.presence[stream], 1e-9)
        if votes > 0:
            net.pitch_hz[stream] = net.group_hz[group]
