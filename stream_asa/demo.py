"""The bundled recording. data/CREDITS.md says where its sounds come from."""

from pathlib import Path

DEMO_RECORDING = Path(__file__).parent / "data" / "demo.flac"
