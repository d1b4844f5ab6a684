# Settings shared by all training runs. The run directory is output/name-HASH, a hash of the settings.
defaults: [job@_global_, _self_]

checkpoint_every: 100
