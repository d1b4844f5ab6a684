_target_: harmonize.losses.LossStack
terms:
  hue: {_target_: harmonize.losses.IdealHueDistance}
  appearance: {_target_: harmonize.losses.AppearanceDeviation}
  structure: {_target_: harmonize.losses.Structure}
weights:
  hue: 1.0
  appearance: 1.0
  structure: 0.8
