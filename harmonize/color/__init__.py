"""Differentiable color conversions on (..., C, H, W) tensors, with hue in degrees."""
