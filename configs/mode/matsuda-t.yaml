# Matsuda's type T.
sectors:
  - {center: 0, width: 180}
