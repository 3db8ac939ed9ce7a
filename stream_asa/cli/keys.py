"""Lines typed in the terminal while the sound runs."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from stream_asa.control.desk import Desk
from stream_asa.errors import UserError
from stream_asa.presets.overrides import read_line

HELP = "Type KEY=VALUE, 'load PRESET', 'save NAME', 'record' or 'stop', and Enter."


def read_lines(on_line: Callable[[str], None]) -> bool:
    """On a thread of its own. Returns whether there is a keyboard."""
    if not os.isatty(0):
        return False
    if sys.platform != "win32":
        import termios

        # In the background, touching the terminal must fail and not stop the process.
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        termios.tcflush(0, termios.TCIFLUSH)  # an Enter typed before the warning is no consent

    def listen() -> None:
        with suppress(OSError), open(0, errors="replace", closefd=False) as keyboard:
            for line in keyboard:
                on_line(line.strip())

    threading.Thread(target=listen, daemon=True).start()
    return True


def obey(desk: Desk, line: str) -> None:
    word, _, rest = line.partition(" ")
    if not line:
        desk.release()
    elif word == "load" and rest:
        desk.switch(rest.strip())
    elif word == "save":
        desk.save(rest.strip()) if rest else desk.change("save", True)
    elif line in ("record", "stop"):
        desk.change("record", line == "record")
    elif "=" in line:
        key, value = read_line(line)
        desk.change(".".join(map(str, key)), value)
    else:
        raise UserError(f"'{line}' is no command. {HELP}")
