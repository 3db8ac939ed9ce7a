"""Hosts any streaming ONNX separator that a YAML file describes."""
