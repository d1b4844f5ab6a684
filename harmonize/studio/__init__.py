"""A local web page for harmonizing images interactively."""
