# Matsuda's type V.
sectors:
  - {center: 0, width: 93.6}
