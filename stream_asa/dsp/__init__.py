"""Signal-processing kernels. They know nothing of presets, plugins or devices."""
