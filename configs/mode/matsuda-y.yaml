# Matsuda's type Y.
sectors:
  - {center: 0, width: 93.6}
  - {center: 180, width: 18}
