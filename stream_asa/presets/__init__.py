"""Presets: reading them, checking them and applying `--set`."""
