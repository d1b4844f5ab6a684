# Matsuda's type i. (Its name cannot differ from type I by case alone: some file systems ignore case.)
sectors:
  - {center: 0, width: 18}
