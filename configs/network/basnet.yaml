_target_: harmonize.training.attention.networks.TrainableBASNet
