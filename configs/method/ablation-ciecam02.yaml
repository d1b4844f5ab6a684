ablation-ciecam02:
  about: The previous row, with the CIECAM02 term.
  ablation: true
  versus: ablation-weights
  experiment: ablation-ciecam02
  build:
    _target_: harmonize.evaluation.methods.learned.Ours
    device: ${device}
    weights: ${trained.ablation-ciecam02}
    match: hue
