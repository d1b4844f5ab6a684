# Every GPU of each of num_nodes machines.
defaults: [gpu, _self_]
strategy: ddp
devices: auto
