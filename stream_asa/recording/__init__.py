"""What is written to disk of streams and scenes, from files and live audio alike."""
