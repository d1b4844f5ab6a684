"""Harmonizing video files: one transform for each shot. Importing this needs the `video` extra."""
