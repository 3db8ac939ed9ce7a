"""Live audio: the engine process on a sound device, and its supervisor."""
