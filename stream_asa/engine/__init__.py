"""The frame, the plugin contract, the chain and the mixer: one engine for files and live audio."""
