optimized:
  about: Our losses, minimized for each image separately, with no network.
  build:
    _target_: harmonize.evaluation.methods.optimized.Optimized
    loss: ${loss}
    steps: 48
    learning_rate: 0.03
