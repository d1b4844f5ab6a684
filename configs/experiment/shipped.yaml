# @package _global_
# The recipe of checkpoints/mapping.safetensors, for the output of scripts/select_open_images.py.
defaults:
  - override /data: mix

model: {widths: [48, 64]}
data:
  vivid: 0.6
  folders: {poster: {share: 0.5}, ui: {share: 1.5}}
