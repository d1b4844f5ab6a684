ablation-full:
  about: The previous row, with the terms for structure, edges and chroma, which is the full loss.
  ablation: true
  versus: ablation-ciecam02
  experiment: ablation-full
  build:
    _target_: harmonize.evaluation.methods.learned.Ours
    device: ${device}
    weights: ${trained.ablation-full}
    match: hue
