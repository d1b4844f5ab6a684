# One GPU of the RTX 3090 class. Only the per-pixel and attention networks use half precision.
defaults: [auto, _self_]
accelerator: gpu
precision: bf16-mixed
benchmark: true
log_every_n_steps: 50
