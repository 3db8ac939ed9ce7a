"""Training of the detector. See docs/detector.md."""
