no-network:
  about: The initial solution, without the network.
  ablation: true
  versus: ours
  build:
    _target_: harmonize.evaluation.methods.learned.Ours
    device: ${device}
    correct: false
