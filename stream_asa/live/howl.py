"""Recognises a computer's own microphone feeding its own speakers, which would howl."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from stream_asa.live.devices import Device
from stream_asa.live.virtual_mic import pactl

_ON_BOARD = (
    r"built-?in|internal|\bintern|macbook|imac|surface|realtek|conexant|cirrus|synaptics"
    r"|smart sound|high definition (audio)?|\bhda\b|hd-audio|sof-|\bacp"
)
_MICROPHONE = re.compile(rf"{_ON_BOARD}|array|digital microphone|\bdmic", re.IGNORECASE)
_SPEAKERS = re.compile(rf"{_ON_BOARD}|^speakers?$", re.IGNORECASE)
_PLUGGED_IN = re.compile(
    r"head(phone|set)|kopfh|casque|auricular|usb|bluetooth|external|line[ -]?(in|out)|hdmi"
    r"|displayport|digital out|s/?pdif|stereo mix",
    re.IGNORECASE,
)
_SERVER_ALIASES = ("default", "sysdefault", "pulse", "pipewire", "default source", "default sink")
_WINDOWS_ALIASES = ("microsoft sound mapper", "primary sound")
_CHASSIS_FILE = Path("/sys/class/dmi/id/chassis_type")
_PORTABLE_CHASSIS = ("8", "9", "10", "14", "30", "31", "32")  # SMBIOS: laptops and tablets


def would_howl(microphone: Device, output: Device, devices: Sequence[Device]) -> bool:
    if microphone.is_on("JACK"):  # its `system` says nothing of what is connected
        return False
    heard = _real_name(microphone, "source", devices)
    played = _real_name(output, "sink", devices)
    # One device for the speakers and the headphone socket may well be playing the speakers.
    played = re.sub(r"(?i)(speakers?) ?/ ?headphones?", r"\1", played)
    return bool(
        _MICROPHONE.search(heard)
        and _SPEAKERS.search(played)
        and not _PLUGGED_IN.search(f"{heard} {played}")
    )


def _real_name(device: Device, kind: str, devices: Sequence[Device]) -> str:
    """The name of what a default device stands for."""
    name = device.name.lower()
    if name.startswith(_WINDOWS_ALIASES):
        direction = "input" if kind == "source" else "output"
        return " ".join(d.name for d in devices if direction in d.default_for)
    if name not in _SERVER_ALIASES:
        return device.name
    try:
        return _active_port(kind)
    except (OSError, subprocess.SubprocessError):
        # With no sound server to ask, a laptop's default devices are taken for its own.
        portable = _CHASSIS_FILE.exists() and _CHASSIS_FILE.read_text().strip() in _PORTABLE_CHASSIS
        return "built-in" if portable else device.name


def _active_port(kind: str) -> str:
    """Asks PulseAudio or PipeWire about the default source or sink."""
    chosen = os.environ.get(f"PULSE_{kind.upper()}") or pactl(f"get-default-{kind}").strip()
    for entry in pactl("list", f"{kind}s").split("\n\n"):
        active = re.search(r"Active Port: (.+)", entry)
        if f"Name: {chosen}\n" in entry and active and not re.search("usb|bluez", chosen):
            described = re.search(rf"{re.escape(active[1])}: (.+?) \(", entry)
            return described[1] if described else active[1]
    return ""
