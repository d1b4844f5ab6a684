# A local copy of MIT-Adobe FiveK: the 16-bit ProPhoto TIFFs of expert C, in data.root/tiff16_c.
defaults: [pictures, _self_]
folders:
  expert: {path: tiff16_c}
