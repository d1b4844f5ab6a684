defaults:
  - run@_global_
  - _self_
  - mode: all
  - data: folder
  - model: corrector
  - attention: compact
  - loss: default
  - palette_loss: default
  - trainer: auto
  - experiment: null

name: train
learning_rate: 3e-3
anchor: auto # or dominant

recipe:
  _target_: harmonize.training.module.HarmonizerModule
  model: ${model}
  loss: ${loss}
  palette_loss: ${oc.select:palette_loss,null}
  learning_rate: ${learning_rate}
  anchor: ${anchor}
