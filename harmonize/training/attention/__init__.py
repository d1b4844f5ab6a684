"""The recipe that trains an attention network on images with masks."""
