# One hue.
sectors:
  - {center: 0, width: 30}
