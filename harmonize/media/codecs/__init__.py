"""One module for each file format, with the `decode` and `encode` of `formats.Codec`."""
