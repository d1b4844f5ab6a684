"""Hue templates, their fit to an image, and the closed-form curve that maps hues into them."""
