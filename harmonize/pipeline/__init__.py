"""The four stages: `analyze_images`, `select_target`, `fit_transform` and `render_images`."""
