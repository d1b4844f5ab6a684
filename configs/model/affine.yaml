# The paper's a * I + b at every pixel.
_target_: harmonize.mapping.affine.PixelAffine
widths: [32, 64]
