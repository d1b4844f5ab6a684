# Settings shared by all Hydra commands.
defaults:
  - _self_
  - override /hydra/job_logging: none
  - override /hydra/hydra_logging: none

output: outputs
seed: 0

# Each run writes its own log and settings, so Hydra's are disabled.
hydra:
  output_subdir: null
  run: {dir: .}
  sweep: {dir: "${output}/sweeps/${now:%Y-%m-%d_%H-%M-%S}", subdir: .}
  job: {chdir: false}
