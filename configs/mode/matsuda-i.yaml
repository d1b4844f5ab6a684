# Matsuda's type I.
sectors:
  - {center: 0, width: 18}
  - {center: 180, width: 18}
