# Options of Lightning's Trainer; add any other with +trainer.NAME=VALUE. One GPU if there is one.
accelerator: auto
devices: 1
num_nodes: 1
precision: 32-true
max_steps: 8000
max_epochs: -1
gradient_clip_val: 1.0
val_check_interval: 500
check_val_every_n_epoch: null
num_sanity_val_steps: 0
log_every_n_steps: 10
enable_progress_bar: true
use_distributed_sampler: false # each rank draws its own samples
