reinhard:
  about: Reinhard et al.'s color transfer, by swatches, toward the image projected into the template.
  build:
    _target_: harmonize.evaluation.methods.reinhard.Reinhard
    depth: 0.3
    sharpness: 3
