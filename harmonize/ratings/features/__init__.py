"""Feature vectors of an image, an image pair or a color theme."""
