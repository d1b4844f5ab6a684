_target_: harmonize.attention.paper.PaperAttention
basnet: null # the path of basnet.pth
bisenet: null # the path of a BiSeNet V2 checkpoint
dataset: cityscapes # its training dataset: cityscapes, coco-stuff, ade20k or custom
foreground: [11, 12, 13, 14, 15, 16, 17, 18] # in Cityscapes: people and vehicles
skin: [] # if empty, the compact network predicts skin
