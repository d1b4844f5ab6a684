"""Lightning training of the mapping models, and of the attention networks in `attention`."""
