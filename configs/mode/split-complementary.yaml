# A hue and the two beside its opposite.
sectors:
  - {center: 0, width: 30}
  - {center: 150, width: 30}
  - {center: 210, width: 30}
