"""Measurements of live audio, on a private JACK server with a dummy clock."""
