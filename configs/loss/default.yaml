_target_: harmonize.losses.LossStack
terms:
  hue: {_target_: harmonize.losses.HueEnergy}
  smoothness: {_target_: harmonize.losses.ShiftSmoothness}
  appearance: {_target_: harmonize.losses.AppearanceDeviation}
  structure: {_target_: harmonize.losses.Structure}
  new_edges: {_target_: harmonize.losses.NewEdges}
  bands: {_target_: harmonize.losses.NewEdges, block: 4}
  lost_edges: {_target_: harmonize.losses.LostEdges}
  lost_chroma: {_target_: harmonize.losses.LostChroma}
  difference: {_target_: harmonize.losses.ColorDifference, resting: 8}
  contrast: {_target_: harmonize.losses.LostContrast}
  merged: {_target_: harmonize.losses.MergedColors, forced: 0.15}
  olive: {_target_: harmonize.losses.NewOlive}
  memory: {_target_: harmonize.losses.MemoryColorShift}
weights:
  hue: 24
  smoothness: 5
  appearance: 5
  structure: 1
  new_edges: 5
  bands: 0.1
  lost_edges: 2.8
  lost_chroma: 26
  difference: 0.65
  contrast: 1.0
  merged: 1.5
  olive: 0.6
  memory: 6
