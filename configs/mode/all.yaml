# For training: sampling weights of the named modes, and of random sectors for custom modes.
mix:
  monochromatic: 10
  analogous: 14
  complementary: 30
  split-complementary: 8
  triadic: 8
  square: 8
  tetradic: 2
  matsuda-small-i: 2
  matsuda-v: 2
  matsuda-l: 2
  matsuda-i: 2
  matsuda-t: 2
  matsuda-y: 2
  matsuda-x: 2
  random: 6
