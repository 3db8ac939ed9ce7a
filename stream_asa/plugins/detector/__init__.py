"""The detector: a causal network that shares each band among four kinds of sound."""
