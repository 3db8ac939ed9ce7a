"""Lists sound devices, finds them by name and checks their channels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from stream_asa.errors import UserError
from stream_asa.presets.schema import Preset

Direction = Literal["input", "output"]

# ALSA's plug devices claim at least this many inputs, and would invent the extra ones.
_IMPLAUSIBLE_INPUTS = 32


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    host_api: str
    inputs: int
    outputs: int
    rate_hz: int = 48_000
    default_for: tuple[Direction, ...] = ()
    """Within its host API."""
    on_default_api: bool = True

    @property
    def label(self) -> str:
        return f"{self.name}, {self.host_api}"

    def channels(self, direction: Direction) -> int:
        return self.inputs if direction == "input" else self.outputs


def portaudio() -> Any:
    """The sounddevice module. Importing it starts PortAudio, which files do not need."""
    try:
        import sounddevice
    except OSError as error:
        raise UserError(
            f"live audio needs PortAudio ({error}). Install it with 'sudo apt install "
            "libportaudio2' (Debian, Ubuntu), 'sudo dnf install portaudio' (Fedora) or "
            "'sudo pacman -S portaudio' (Arch). 'separate' and 'demo' work without it."
        ) from None
    except Exception as error:  # sounddevice's own error type cannot be named until it imports
        raise UserError(f"PortAudio did not start: {error}. Check the audio server.") from None
    return sounddevice


def list_devices() -> list[Device]:
    sounddevice = portaudio()
    apis = sounddevice.query_hostapis()
    directions: tuple[Direction, ...] = ("input", "output")
    return [
        Device(
            index,
            info["name"],
            apis[info["hostapi"]]["name"],
            info["max_input_channels"],
            info["max_output_channels"],
            round(info["default_samplerate"]),
            tuple(d for d in directions if apis[info["hostapi"]][f"default_{d}_device"] == index),
            info["hostapi"] == sounddevice.default.hostapi,
        )
        for index, info in enumerate(sounddevice.query_devices())
    ]


def choose_pair(
    devices: Sequence[Device], input_name: str | None, output_name: str | None
) -> tuple[Device, Device]:
    """One stream needs both on one host API. Windows lists each device under several."""
    inputs, outputs = (
        _matches(devices, input_name, "input"),
        _matches(devices, output_name, "output"),
    )
    pairs = [(i, o) for i in inputs for o in outputs if i.host_api == o.host_api]
    if not pairs:
        raise UserError(
            f'"{inputs[0].label}" and "{outputs[0].label}" are on different audio systems. '
            "Choose both --input and --output from one; 'stream-asa devices' lists them."
        )
    api = min(pairs, key=lambda pair: not pair[0].on_default_api)[0].host_api
    return _only(inputs, api, input_name), _only(outputs, api, output_name)


def _matches(devices: Sequence[Device], name: str | None, direction: Direction) -> list[Device]:
    able = [device for device in devices if device.channels(direction)]
    if not able:
        raise UserError(
            f"there is no {direction} device. Connect one or start the audio server. "
            "'stream-asa demo' and 'stream-asa separate' need none."
        )
    if name is None:
        found = [device for device in able if direction in device.default_for]
    else:
        wanted = name.casefold().strip()
        found = (
            [d for d in able if wanted in (d.name.casefold(), d.label.casefold())]
            or [d for d in able if wanted in d.name.casefold()]
            or [d for d in able if all(word in d.label.casefold() for word in wanted.split())]
        )
    if not found:
        asked = "is the default" if name is None else f"matches '{name}'"
        raise UserError(
            f"no {direction} device {asked}. Give --{direction} part of one of: {_quoted(able)}."
        )
    return found


def _only(matches: list[Device], host_api: str, name: str | None) -> Device:
    first, *others = (device for device in matches if device.host_api == host_api)
    if others:
        raise UserError(f"'{name}' matches {_quoted([first, *others])}. Give more of the name.")
    return first


def _quoted(devices: Sequence[Device]) -> str:
    return ", ".join(f'"{device.label}"' for device in devices)


def inputs_to_open(device: Device, channel: int) -> int:
    """All of them, so that a signal on another channel can be pointed out."""
    if channel > device.inputs:
        raise UserError(
            f'audio.input_channel is {channel}, but "{device.name}" has '
            f"{_span('input', device.inputs)}. Try --set audio.input_channel=1, or another --input."
        )
    return device.inputs if device.inputs < _IMPLAUSIBLE_INPUTS else max(channel, 2)


def outputs_to_open(device: Device, preset: Preset) -> int:
    """As many as the highest one routed. A mono device gets one of two identical outputs."""
    gains = preset.gains()
    if len(gains) <= device.outputs:
        return len(gains)
    if len(gains) == 2 and all(route.to in ([], [1, 2]) for route in preset.routes.values()):
        return 1
    beyond = {s: r.to for s, r in preset.routes.items() if r.to and max(r.to) > device.outputs}
    asked = " and ".join(f"{stream} to output {max(to)}" for stream, to in beyond.items())
    fixes = " ".join(
        f"--set routes.{stream}.to="
        + ",".join(map(str, sorted({min(output, device.outputs) for output in to})))
        for stream, to in beyond.items()
    )
    raise UserError(
        f'the preset routes {asked}, but "{device.name}" has {_span("output", device.outputs)}. '
        f"Choose another --output, or add:\n  {fixes}"
    )


def _span(direction: Direction, count: int) -> str:
    return f"only 1 {direction}" if count == 1 else f"{count} {direction}s (1 to {count})"
