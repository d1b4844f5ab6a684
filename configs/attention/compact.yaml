_target_: harmonize.attention.frozen.CompactAttention
weights: null # the shipped weights
