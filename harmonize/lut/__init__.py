"""3D lookup tables: baking, interpolation in torch and OpenColorIO, and files."""
