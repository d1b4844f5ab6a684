ablation-global:
  about: Our network, trained on one hue energy for all pixels and the color difference in CIELAB.
  ablation: true
  experiment: ablation-global
  build:
    _target_: harmonize.evaluation.methods.learned.Ours
    device: ${device}
    weights: ${trained.ablation-global}
    match: hue
