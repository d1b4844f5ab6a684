# Every image under one directory.
defaults: [pictures, _self_]
folders:
  all: {path: .}
