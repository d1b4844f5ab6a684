_target_: harmonize.attention.compact.CompactNetwork
encoder: tu-mobilenetv3_large_100
pretrained: true # downloads the ImageNet encoder from huggingface.co
width: 32
