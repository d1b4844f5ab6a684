# Settings shared by the mask configs.
_target_: harmonize.training.attention.data.MaskDataModule
seed: ${seed}
batch_size: 16
workers: null # derived from the core count
