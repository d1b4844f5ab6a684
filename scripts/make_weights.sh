#!/usr/bin/env bash
# Trains the files in checkpoints/. DATA is laid out as the model card says.
# Run it again to resume. Usage: scripts/make_weights.sh DATA [HYDRA OVERRIDE]...
set -euo pipefail
data=$1
shift
scripts=$(dirname "$0")

train_weights() { # NAME, then the command that trains it
  local name=$1 run
  shift
  run=outputs/shipped-$name
  compgen -G "$run-*/weights.safetensors" >/dev/null || harmonize "$@" "name=shipped-$name"
  cp "$run"-*/weights.safetensors "$scripts/../checkpoints/$name.safetensors"
}

train_weights attention train-attention masks@data=shipped "data.root='$data'" "$@"
python "$scripts/select_open_images.py" "$data" outputs/open-images
train_weights mapping train experiment=shipped data.root=outputs/open-images "$@"
