"""SVG, CSS and design tokens: finding their colors, and rewriting those and nothing else."""
