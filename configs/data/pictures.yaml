# The base of the other data configs.
_target_: harmonize.training.data.ImageDataModule
root: ???
attention: ${attention}
modes:
  _target_: harmonize.training.samples.ModeSampler
  sectors: ${oc.select:mode.sectors,null}
  mix: ${oc.select:mode.mix,null}
seed: ${seed}
cache: ${output}/cache
batch_size: 8
workers: null # by the number of cores
side: 96 # of the crop that the losses see
vivid: 0.5 # the share of samples whose colors are rotated and spread
anchor_spread: 30 # the standard deviation, in degrees, of half of the anchors
