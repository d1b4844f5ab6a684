# @package _global_
# Row 4 of the paper's ablation, which is about hue: the default loss without its terms for
# lightness, palettes and `auto`.
defaults:
  - override /palette_loss: null

name: ablation-full
loss:
  weights: {contrast: 0, merged: 0, olive: 0, memory: 0}
