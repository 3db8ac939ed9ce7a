"""Draws from the tracker's prior, and the listening experiments that it is held to."""
