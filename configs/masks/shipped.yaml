# The training data of checkpoints/attention.safetensors. The model card describes the directories.
defaults: [masks, _self_]
root: ???
sources:
  subjects:
    images: masks/saliency/train/images
    saliency: masks/saliency/train/masks
    graphic: false
    share: 33
  food:
    images: masks/saliency/train/images
    names: n07
    saliency: masks/saliency/train/masks
    skin: background
    graphic: false
    share: 5
  animals_and_furniture: # ImageNet categories that seldom show a person
    images: masks/saliency/train/images
    names: n01|n02[0-5]|n0(3337140|4344873|4256520|3761084|4330267|3400231|3950228|3775546|4263257|3797390|3891251|4099969|4380533|4442312)
    saliency: masks/saliency/train/masks
    skin: none
    graphic: false
    share: 10
  street_fashion:
    images: masks/skin/train/images
    names: ccp
    skin: masks/skin/train/masks
    graphic: false
    zoom: 0.3
    share: 25
  portraits:
    images: masks/skin/train/images
    names: pratheepan
    skin: masks/skin/train/masks
    graphic: false
    zoom: 0.4
    share: 7
  skin_colored_things:
    images: ratings/oasis/images
    names: (bark|barrels|bed|bricks|cardboard|desert|dessert|dirt|fence|flowers|food|hallway|lava|pig|pumpkin|rocks|roofing|soup|sunset|timber|wall|yarn)
    skin: none
    graphic: false
    zoom: 0.4
    share: 2.5
  photos: {images: images/train/photo, graphic: false, share: 4}
  illustrations: {images: images/train/illustration, skin: none, graphic: true, share: 5}
  posters: {images: images/train/poster, graphic: true, zoom: 0.6, share: 2.5}
  screens: {images: images/train/ui, graphic: true, share: 2.5}
  flat_designs: {images: flat, skin: none, graphic: true, share: 2.5}
  gradients: {images: gradient, saliency: none, skin: none, share: 1}
