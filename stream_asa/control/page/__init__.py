"""The live page: its server, and what that sends."""
