_target_: harmonize.training.attention.networks.TrainableBiSeNet
target: saliency # or skin
