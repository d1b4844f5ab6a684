# A custom mode: copy this file and pass its path as the mode.
# Degrees of HSV hue; centers are relative to the anchor.
sectors:
  - {center: 0, width: 60}
  - {center: 160, width: 20}
