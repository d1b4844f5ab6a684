"""Rating prediction: feature extraction, factor analysis, and models fitted to ratings."""
