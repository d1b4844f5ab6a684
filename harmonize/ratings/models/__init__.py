"""scikit-learn estimators for the papers' models, and the registry of all models."""
