# @package _global_
# Row 3 of the paper's ablation: row 4 without the terms for structure, edges and chroma.
defaults: [ablation-full, _self_]

name: ablation-ciecam02
loss:
  weights: {structure: 0, new_edges: 0, bands: 0, lost_edges: 0, lost_chroma: 0}
