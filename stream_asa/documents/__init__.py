"""YAML files that people write: reading them, and saying what is wrong and where."""
