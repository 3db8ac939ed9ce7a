"""Works out which control has been moved, and of what kind it is."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from stream_asa.control.midi.mapping import CONTROL_CHANGE, NOTE_ON, Message
from stream_asa.engine.settings import Declaration
from stream_asa.presets.midi import FINE_OFFSET, Control

LISTEN_S = 0.6
"""After the first message, to tell the kinds of knob apart."""


def is_telling(message: Message) -> bool:
    return message.kind == CONTROL_CHANGE or (message.kind == NOTE_ON and message.value > 0)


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
    """An encoder repeats a few small steps, and a knob never sends one value thrice in a row."""
    if not any(len(set(values[i : i + 3])) == 1 for i in range(len(values) - 2)):
        return None
    if all(56 <= value <= 72 for value in values):
        return "offset"
    if all(value <= 8 or 65 <= value <= 72 for value in values) and max(values) > 64:
        return "sign_bit"
    return "twos_complement" if all(value <= 8 or value >= 120 for value in values) else None
