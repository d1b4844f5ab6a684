# Several directories, absolute or under data.root, each with its share of the samples. Add one with
# +data.folders.logos='{path:logos,share:1}', drop one with ~data.folders.ui
defaults: [pictures, _self_]
folders:
  photo: {path: photo, share: 4.5}
  illustration: {path: illustration, share: 3}
  poster: {path: poster, share: 1.5}
  ui: {path: ui, share: 1}
