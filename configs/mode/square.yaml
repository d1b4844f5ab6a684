# Four hues, evenly spaced.
sectors:
  - {center: 0, width: 30}
  - {center: 90, width: 30}
  - {center: 180, width: 30}
  - {center: 270, width: 30}
