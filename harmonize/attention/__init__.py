"""Frozen networks that predict saliency, skin, and photograph or graphic."""
