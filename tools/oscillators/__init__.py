"""Experiments on the oscillator network."""
