"""Works out which control has been moved, and of what kind it is."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from stream_asa.control.midi.mapping import CONTROL_CHANGE, NOTE_ON, Message
from stream_asa.engine.settings import Declaration
from stream_asa.presets.midi import FINE_OFFSET, Control, MidiSettings

_QUIET_S, _HELD_S, _LONGEST_S = 0.6, 2.0, 4.0


class Lesson:
    """It lasts from the first message until the control has gone quiet."""

    def __init__(self) -> None:
        self._messages: list[Message] = []
        self._ends_s = self._ends_by_s = math.inf

    def add(self, message: Message) -> None:
        if message.kind == CONTROL_CHANGE or (message.kind == NOTE_ON and message.value > 0):
            self._messages.append(message)
            may_be_held = [(m.kind, m.value) for m in self._messages[:2]] == [(CONTROL_CHANGE, 127)]
            self._ends_by_s = min(self._ends_by_s, time.monotonic() + _LONGEST_S)
            self._ends_s = time.monotonic() + (_HELD_S if may_be_held else _QUIET_S)

    def is_over(self) -> bool:
        return time.monotonic() > min(self._ends_s, self._ends_by_s)

    def control(self, target: str, declared: Declaration, midi: MidiSettings) -> Control:
        """It keeps the range and the feel of the target's former control."""
        learned = learn(self._messages, target, declared)
        former = next((each for each in midi.controls if each.target == [target]), learned)
        kept = {name: getattr(former, name) for name in ("range", "takeover", "step")}
        return learned.model_copy(update=kept)


def learn(messages: Sequence[Message], target: str, declared: Declaration) -> Control:
    """From the control that sent the most, since a neighbour may jitter."""
    counts = Counter((m.kind, m.channel, m.number) for m in messages)
    (kind, channel, number), _ = counts.most_common(1)[0]
    found: dict[str, Any] = {"target": target, "channel": channel}
    if declared.name == "to" and declared.kind == "integer":
        found["range"] = 1, 2
    if kind == NOTE_ON:
        return Control(note=number, **found)
    coarse = number % FINE_OFFSET
    values = [m.value for m in messages if m[:3] == (kind, channel, number)]
    if number < 64 and all((kind, channel, n) in counts for n in (coarse, coarse + FINE_OFFSET)):
        first = next(m.number for m in messages if m.number % FINE_OFFSET == coarse)
        return Control(cc=coarse, mode="14bit" if first == coarse else "14bit_fine_first", **found)
    if declared.kind == "boolean" and set(values) <= {0, 127}:
        # A button that latches by itself sends one value for each press.
        return Control(cc=number, mode="toggle" if len(set(values)) == 2 else None, **found)
    return Control(cc=number, mode=_encoder_mode(values), **found)


def _encoder_mode(values: list[int]) -> Any:
    """An encoder sends small steps around its own zero. A knob never repeats itself or leaps."""
    if all(0 < abs(one - other) < 32 for one, other in pairwise(values)):
        return "offset" if len(values) > 2 and set(values) == {63, 65} else None
    if all(56 <= value <= 72 for value in values):
        return "offset"
    if all(0 < value <= 8 or 65 <= value <= 72 for value in values) and max(values) > 64:
        return "sign_bit"
    return "twos_complement" if all(0 < v <= 8 or v >= 120 for v in values) else None
