# @package _global_
# The paper as printed; docs/paper.md lists what had to change for it to run.
defaults:
  - override /model: affine
  - override /loss: paper
  - override /palette_loss: null

name: paper
learning_rate: 1e-4
anchor: dominant
data: {batch_size: 16, side: 256, vivid: 0, anchor_spread: 0}
trainer: {max_steps: -1, max_epochs: 300}
