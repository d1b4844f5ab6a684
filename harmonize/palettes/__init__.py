"""Palette extraction, palette files, fuzzy colors and mined palette libraries."""
