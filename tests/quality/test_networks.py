"""The bundled networks, on held-out images. `pytest -s` prints the metrics."""

import numpy as np
import torch
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf
from PIL import Image
from pytorch_lightning import Trainer

from harmonize import media
from harmonize.bundled import CONFIG_DIRECTORY
from harmonize.cli.overrides import instantiate_config
from harmonize.mapping.models import load_model
from harmonize.media.thumbnail import make_thumbnail


def predict_masks(harmonizer, directory, head):
    for path in sorted((directory / "test/images").iterdir()):
        target = Image.open(directory / f"test/masks/{path.stem}.png").convert("1")
        attention = harmonizer.pipeline.attention(make_thumbnail(media.read(path).frames[0]))
        prediction = Image.fromarray(getattr(attention, head)[0, 0].numpy())
        yield (
            np.asarray(prediction.resize(target.size, Image.Resampling.BILINEAR)),
            np.asarray(target),
        )


def test_saliency(harmonizer, shared):
    rows, errors = [], []
    for prediction, target in predict_masks(harmonizer, shared / "data/masks/saliency", "saliency"):
        true_positives, positives = (
            np.histogram(x, 256, (0, 1))[0][::-1].cumsum() for x in (prediction[target], prediction)
        )
        rows.append((true_positives / positives.clip(1), true_positives / target.sum()))
        errors.append(np.abs(prediction - target).mean())
    precision, recall = np.mean(rows, 0)
    best_f = (1.3 * precision * recall / (0.3 * precision + recall)).max()
    print(f"\nsaliency: max F {best_f:.3f}, MAE {np.mean(errors):.3f}")
    assert best_f >= 0.87
    assert np.mean(errors) <= 0.07


def test_skin(harmonizer, shared):
    pairs = predict_masks(harmonizer, shared / "data/masks/skin", "skin")
    intersection, union = np.array(
        [(((g > 0.5) & t).sum(), ((g > 0.5) | t).sum()) for g, t in pairs]
    ).T
    mean_iou, pooled_iou = (intersection / union).mean(), intersection.sum() / union.sum()
    print(f"\nskin: IoU {mean_iou:.3f} per image, {pooled_iou:.3f} over all pixels")
    assert min(mean_iou, pooled_iou) >= 0.6


def test_network_has_lower_loss_than_the_initial_solution(shared, tmp_path):
    overrides = [f"data.root='{shared}/data/images/val'", f"output='{tmp_path}'"]
    with initialize_config_dir(str(CONFIG_DIRECTORY)):
        config = compose("train", overrides)
    module, data = (
        instantiate_config(OmegaConf.to_container(config[key], resolve=True))
        for key in ("recipe", "data")
    )
    data.trainer = Trainer(accelerator="cpu", barebones=True)
    data.prepare_data()
    data.setup("fit")
    data.training.vivid = 0
    totals = []
    for model in (module.model, load_model()):  # untrained, it is the initial solution
        module.model = model
        with torch.no_grad():
            totals.append(
                np.mean([module.loss(module(b))["total"] for b in data.train_dataloader()])
            )
    print(
        f"\nobjective: {totals[0]:.2f} for the initial solution, {totals[1]:.2f} with the network"
    )
    assert totals[1] < 0.9 * totals[0]
