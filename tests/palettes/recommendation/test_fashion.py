"""The metrics in docs/palettes.md, on the street-fashion looks of Yang, Luo and Lin."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from skimage.color import lab2rgb
from sklearn.metrics import roc_auc_score

from harmonize.color.hex_colors import hex_to_rgb, rgb_to_hex
from harmonize.palettes import fuzzy

pytestmark = pytest.mark.figures
FOLD_COUNT, SHUFFLE_COUNT = 5, 10


@pytest.fixture
def garments(shared):
    table = pd.read_csv(shared / "data/ratings/fashion/looks.csv", dtype={"look": str})
    return table[~table.label.isin(["skin", "hair"])]


def write_training_table(train):
    train.to_csv("train.csv")
    return "train.csv"


def compute_held_out_auc(run_cli, garments, scorers, write_source=write_training_table):
    """The AUC of each scorer and fold. Looks of one garment have no pairs and are excluded."""
    rng, looks = np.random.default_rng(0), garments.look.unique()
    folds = garments.look.map(
        dict(zip(looks, rng.permutation(len(looks)) % FOLD_COUNT, strict=True))
    )
    results = []
    for fold in range(FOLD_COUNT):
        run_cli(
            "palette", "mine", write_source(garments[folds != fold]), "-o", "library", "--overwrite"
        )
        real = garments[(folds == fold) & garments.look.duplicated(keep=False)]
        shuffled = [
            real.assign(
                look=f"shuffled {n} " + real.look,
                hex=real.groupby("label").hex.transform(rng.permutation),
            )
            for n in range(SHUFFLE_COUNT)
        ]
        pd.concat([real, *shuffled]).to_csv("test.csv")
        for scorer in scorers:
            options = "-l", "library", "--top", 10**6, "--json", *scorer
            lines = run_cli("palette", "rank", "test.csv", *options).stdout.splitlines()
            ranked = pd.DataFrame(map(json.loads, lines))
            results.append(roc_auc_score(~ranked["item"].str.startswith("shuffled"), ranked.score))
    return np.reshape(results, (FOLD_COUNT, -1)).T


def print_auc(capfd, name, folds):
    with capfd.disabled():
        print(f"\n{name}: AUC {folds.mean():.3f}, by fold {folds.round(3)}")


def test_real_looks_are_separated_from_shuffled_looks(run_cli, capfd, garments):
    default, paper = compute_held_out_auc(run_cli, garments, [(), ("--scorer", "paper")])
    print_auc(capfd, "default scorer", default)
    print_auc(capfd, "the paper's scorer", paper)
    assert default.mean() >= 0.67


def test_separation_remains_with_per_garment_color_noise(run_cli, capfd, garments):
    lab = garments[["L", "a", "b"]] + np.random.default_rng(0).normal(0, 3, (len(garments), 3))
    colors = np.rint(255 * lab2rgb(lab.to_numpy())).astype(int).tolist()
    (default,) = compute_held_out_auc(
        run_cli, garments.assign(hex=[*map(rgb_to_hex, colors)]), [()]
    )
    print_auc(capfd, "each garment shifted by 3 units of CIELAB", default)
    assert default.mean() > 0.55


def test_separation_is_learned_from_unlabeled_images(run_cli, capfd, garments):
    """Each image has a look's garments as stripes by area, with Gaussian texture noise."""
    rng = np.random.default_rng(0)
    for name, look in garments.groupby("look"):
        ends = np.rint(96 * look.area_share.cumsum() / look.area_share.sum()).astype(int)
        row = np.repeat([*map(hex_to_rgb, look.hex)], np.diff(ends, prepend=0), axis=0)
        pixels = (row + rng.normal(0, 3, (96, 96, 3))).clip(0, 255)
        Image.fromarray(pixels.round().astype(np.uint8)).save(f"{name}.bmp")

    def write_image_table(train):
        return write_training_table(pd.DataFrame({"file": train.look.unique() + ".bmp"}))

    (default,) = compute_held_out_auc(run_cli, garments, [()], write_image_table)
    print_auc(capfd, "mined from images without garment labels", default)
    assert default.mean() > 0.53


def test_clothes_region_is_closest_to_annotated_masks(run_cli, capfd, shared, tmp_path):
    directory = shared / "data/ratings/fashion"
    labels = pd.read_csv(directory / "mask_labels.csv", keep_default_na=False)
    garment_labels = labels.value[~labels.label.isin(["null", "skin", "hair"])]
    photos = sorted((directory / "outfits").glob("*.jpg"))
    (tmp_path / "masks").mkdir()
    for photo in photos:
        mask = np.isin(Image.open(photo.with_name(f"{photo.stem}_mask.png")), garment_labels)
        Image.fromarray(mask).save(f"masks/{photo.stem}.png")

    def extract_signatures(*options):
        lines = run_cli("palette", "extract", *photos, "--json", *options).stdout.splitlines()
        histograms = [
            sum(
                c["share"] * fuzzy.compute_memberships(hex_to_rgb(c["hex"]))
                for c in record["colors"]
            )
            for record in map(json.loads, lines)
        ]
        return fuzzy.compute_signatures(np.array(histograms))

    reference = extract_signatures("--mask", "masks")
    similarity = {
        region: round(float((extract_signatures("--region", region) * reference).sum(1).mean()), 3)
        for region in ("whole", "subject", "clothes")
    }
    with capfd.disabled():
        print(f"\nsimilarity to the palette of the drawn garments: {similarity}")
    assert similarity["whole"] < similarity["subject"] <= similarity["clothes"]
