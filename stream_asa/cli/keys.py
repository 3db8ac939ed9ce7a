"""Waits for the Enter key without holding up the meters."""

import os
import signal
import sys
import threading
from contextlib import suppress


def watch_for_enter() -> threading.Event | None:
    """An event that is set by the next Enter, or None if there is no keyboard."""
    if not os.isatty(0):
        return None
    pressed = threading.Event()
    if sys.platform != "win32":
        import termios

        # In the background, touching the terminal must fail and not stop the process.
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        termios.tcflush(0, termios.TCIFLUSH)  # an Enter typed before the warning is no consent

    def wait() -> None:
        with suppress(OSError):
            if os.read(0, 1024):
                pressed.set()

    threading.Thread(target=wait, daemon=True).start()
    return pressed
