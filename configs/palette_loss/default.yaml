# The loss of the steps whose target is a palette.
_target_: harmonize.losses.LossStack
terms:
  assignment: {_target_: harmonize.losses.AssignmentDistance}
  contrast: {_target_: harmonize.losses.LostContrast}
  merged: {_target_: harmonize.losses.MergedColors}
  olive: {_target_: harmonize.losses.NewOlive}
  new_edges: {_target_: harmonize.losses.NewEdges}
weights:
  assignment: 1.0
  contrast: 10.0
  merged: 10.0
  olive: 0.1
  new_edges: 0.02
