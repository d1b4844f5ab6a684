# Neighboring hues.
sectors:
  - {center: 0, width: 90}
