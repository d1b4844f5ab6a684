ablation-weights:
  about: The previous row, with the spatial weights w and their smoothness term.
  ablation: true
  versus: ablation-global
  experiment: ablation-weights
  build:
    _target_: harmonize.evaluation.methods.learned.Ours
    device: ${device}
    weights: ${trained.ablation-weights}
    match: hue
