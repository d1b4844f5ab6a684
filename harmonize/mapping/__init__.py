"""The AdaIN network, its input features and constraints, and the paper's per-pixel model."""
