# Two opposite hues.
sectors:
  - {center: 0, width: 30}
  - {center: 180, width: 30}
