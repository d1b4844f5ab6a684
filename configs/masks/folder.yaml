# root/images/NAME.jpg with root/masks/NAME.png, white on the subject. For more labels and sources,
# see shipped.yaml.
defaults: [masks, _self_]
root: ???
sources:
  own: {images: images, saliency: masks}
