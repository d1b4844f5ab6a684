defaults:
  - run@_global_
  - masks@data: folder
  - network: compact
  - trainer: auto
  - _self_

name: attention
trainer: {max_steps: 8000, gradient_clip_val: null}

learning_rate: 6e-4
recipe:
  _target_: harmonize.training.attention.module.AttentionModule
  network: ${network}
  learning_rate: ${learning_rate}
  weight_decay: 0.05
