defaults:
  - job@_global_
  - _self_
  - loss: default # for the method `optimized`
  - metric: [pchi, fidelity, structure, side-effects]
  - method:
      - moon-spencer
      - matsuda
      - cohen-or
      - reinhard
      - paper
      - optimized
      - ours
      - ablation-global
      - ablation-weights
      - ablation-ciecam02
      - ablation-full
      - no-network
      - ours-filtered
      - paper-unfiltered

method:
  input:
    about: The unchanged image.
    build: {_target_: harmonize.evaluation.methods.method.Untouched}

reference: ours # the method that the others are tested against
modes: [complementary, analogous, triadic] # for images without a mode
strengths: [0.25, 0.5, 0.75] # measured in addition to 1
max_side: 768 # larger images are downsampled by an integer factor
examples: 2 # cases of each kind in the gallery
device: auto

# A method that names an `experiment` needs its weights: +trained.NAME=FILE, or a training.root.
trained: {}
training:
  root: null
  output: ${output}/training
  steps: 1200
  # The same budget for every method. So few steps need a higher rate than the paper's 1e-4.
  overrides:
    - trainer.max_steps=${training.steps}
    - trainer.max_epochs=-1
    - data.batch_size=8
    - data.side=96
    - learning_rate=3e-3
    - attention=compact
    - seed=${seed}
