"""The control process: one state, and all that can change it or show it."""
