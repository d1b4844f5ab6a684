# Two complementary pairs, 60 degrees apart.
sectors:
  - {center: 0, width: 30}
  - {center: 60, width: 30}
  - {center: 180, width: 30}
  - {center: 240, width: 30}
