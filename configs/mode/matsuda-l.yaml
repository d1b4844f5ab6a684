# Matsuda's type L.
sectors:
  - {center: 0, width: 18}
  - {center: 90, width: 79.2}
