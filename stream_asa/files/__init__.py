"""Separating recordings: reading them, naming and writing the stems, and the picture."""
