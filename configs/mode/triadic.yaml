# Three hues, evenly spaced.
sectors:
  - {center: 0, width: 30}
  - {center: 120, width: 30}
  - {center: 240, width: 30}
