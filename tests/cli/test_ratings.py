import html
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats
from sklearn import metrics as sklearn_metrics


def parse_records(process):
    return [json.loads(line) for line in process.stdout.splitlines()]


@pytest.fixture
def themes_path(demo):
    return demo / "tables/simulated-themes.csv"


def test_model_fitted_to_study_ranks_new_images(run_cli, read_demo_image, tmp_path):
    """The simulated raters prefer bright images."""
    rng, rows = np.random.default_rng(0), []
    for number in range(5):
        crop = read_demo_image("coffee")[100 + 3 * number :, 200 + 3 * number :][:32, :48]
        Image.fromarray(crop).save(tmp_path / f"{number}.png")
        for level in (2, 3, 4):
            name = f"{number}-{level}.png"
            Image.fromarray(np.uint8(crop * (level / 4.1))).save(tmp_path / name)
            rows += [
                (1, rater, "no", level, f"{number}.png", name, level + rng.normal(0, 0.1), 3)
                for rater in "ab"
            ]
    columns = ["version", "rater", "designer", "method", "reference", "image"]
    columns += ["harmony", "structure"]
    pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "ratings.csv", index=False)

    process = run_cli(
        "ratings", "fit", "ratings.csv", "--models", "linear", "-o", "model", "--json"
    )
    metrics, summary = parse_records(process)
    assert (metrics["items"], summary["folds"], summary["grouped_by"]) == (15, 3, "reference")
    assert metrics["srocc"] > 0.8
    assert len(summary["importance"]) == 27
    assert "Cronbach's alpha of 2 raters" in process.stderr
    assert (tmp_path / "model/report.html").read_text().count("<img") == 4

    scored = run_cli(
        "score", "0-2.png", "0-4.png", "--model", "model", "--reference", "0.png", "--json"
    )
    assert [record["input"] for record in parse_records(scored)] == ["0-4.png", "0-2.png"]
    for directory in ("old", "new"):
        (tmp_path / directory).mkdir()
    for name in ("0.png", "1.png"):
        shutil.copy(tmp_path / name, tmp_path / "old")
    shutil.copy(tmp_path / "0-4.png", tmp_path / "new/0.png")
    matched = run_cli("score", "new/0.png", "--model", "model", "--reference", "old", "--json")
    assert parse_records(matched)[0]["score"] == parse_records(scored)[0]["score"]
    assert "--reference" in run_cli("score", "0-2.png", "--model", "model", status=2).stderr
    assert "--overwrite" in run_cli("ratings", "fit", "ratings.csv", "-o", "model", status=2).stderr
    assert (
        "constant"
        in run_cli("ratings", "fit", "ratings.csv", "--rating", "structure", status=2).stderr
    )


def test_no_leakage_between_training_and_test_splits(run_cli, themes_path, tmp_path):
    table = pd.read_csv(themes_path).assign(split=["train"] * 60 + ["test"] * 20)
    table.loc[80] = [*table.iloc[0, 4::-1], 3, "test"]

    def run_fit(table):
        table.to_csv(tmp_path / "t.csv", index=False)
        process = run_cli(
            "ratings", "fit", "t.csv", "--models", "linear", "--folds", 3, "--pca", 5, "--json"
        )
        assert "1 items are excluded" in process.stderr
        return parse_records(process)

    cross_validated, test_metrics, summary = run_fit(table)
    flipped = run_fit(
        table.assign(rating=table.rating.where(table.split == "train", -table.rating))
    )
    assert (cross_validated["items"], test_metrics["items"]) == (60, 20)
    assert test_metrics["plcc"] > 0.6
    assert (flipped[0], flipped[2]) == (cross_validated, summary)
    assert flipped[1]["plcc"] == pytest.approx(-test_metrics["plcc"])


def test_external_test_table_and_shuffle_control(run_cli, themes_path, tmp_path):
    table = pd.read_csv(themes_path)
    table[:60].to_csv(tmp_path / "a.csv", index=False)
    table[55:].to_excel(tmp_path / "b.xlsx", index=False)
    options = "--models", "logistic", "--folds", 3, "--pca", 5, "--json"
    cross_validated, test_metrics, _ = parse_records(
        run_cli("ratings", "fit", "a.csv", "--test", "b.xlsx", *options)
    )
    assert (test_metrics["data"], test_metrics["items"]) == ("b.xlsx", 20)
    assert min(cross_validated["accuracy"], test_metrics["accuracy"]) > 0.65
    assert (
        abs(
            parse_records(run_cli("ratings", "fit", themes_path, "--shuffle", *options))[0]["srocc"]
        )
        < 0.3
    )
    assert (
        "noise" in run_cli("ratings", "fit", themes_path, "--shuffle", "-o", "m", status=2).stderr
    )


def test_formula_fitted_to_factor_scores_predicts_rows(run_cli, demo, tmp_path):
    (record,) = parse_records(
        run_cli("ratings", "factors", demo / "tables/simulated-scales.csv", "-o", "f", "--json")
    )
    assert (record["rows"], record["factors"], len(record["loadings"])) == (72, 2, 6)
    assert (tmp_path / "f/factors.html").read_text().count("<img") == 1

    process = run_cli("ratings", "fit", "f/scores.csv", "--models", "m5", "-o", "m")
    first, second = record["weights"]
    assert f"m5: {first:.6g} * factor1 + {second:.6g} * factor2" in process.stdout
    assert "grouped by rater" in process.stdout
    best = parse_records(run_cli("score", "f/scores.csv", "--model", "m", "--json"))[0]
    assert best["score"] == pytest.approx(pd.read_csv(tmp_path / "f/scores.csv").combined.max())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,c\n1,2,3\n2,1,5\n", "too few rows"),
        ("a,b\n1,2\n2,x\n3,1\n4,4\n", "row 3, column b: 'x'"),
        ("a,b\n1,2\n2,2\n3,2\n4,2\n", "constant b"),
        ("a,b,c\n1,2,3\n2,1,3\n3,5,8\n4,4,8\n", "a, b, c are linearly dependent"),
    ],
)
def test_invalid_scales_raise_descriptive_error(run_cli, tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    assert message in run_cli("ratings", "factors", "t.csv", status=2).stderr


def test_output_never_replaces_input(run_cli, tmp_path):
    (tmp_path / "scores.csv").write_text("a,b\n")
    process = run_cli("ratings", "factors", "scores.csv", "-o", ".", "--overwrite", status=2)
    assert "would replace an input" in process.stderr


@pytest.mark.parametrize(("table", "options"), [("in/t.csv", []), ("t.csv", ["--folder", "in"])])
def test_unrecorded_file_under_image_directory_is_never_replaced(run_cli, tmp_path, table, options):
    (tmp_path / "in/model").mkdir(parents=True)
    for level in range(12):
        Image.new("RGB", (8, 8), (20 * level,) * 3).save(tmp_path / f"in/{level}.png")
    (tmp_path / table).write_text("image,rating\n" + "".join(f"{n}.png,{n}\n" for n in range(12)))
    (existing := tmp_path / "in/model/features.csv").write_text("original")
    arguments = "ratings", "fit", table, *options, "--models", "m5", "-o", "in/model", "--overwrite"
    assert "features.csv" in run_cli(*arguments, status=2).stderr
    assert existing.read_text() == "original"
    existing.unlink()
    run_cli(*arguments)
    run_cli(*arguments)


@pytest.mark.parametrize(("item_count", "slope"), [(12, 0), (60, 2)])
def test_fit_statistics_are_recomputable_from_output_tables(run_cli, tmp_path, item_count, slope):
    rng = np.random.default_rng(3)
    table = pd.DataFrame(rng.normal(size=(item_count + 9, 3)), columns=["x", "y", "rating"])
    table["rating"] += slope * table["x"]
    table["split"] = ["train"] * item_count + ["test"] * 9
    table.to_csv(tmp_path / "t.csv", index=False)
    arguments = "ratings", "fit", "t.csv", "--models", "linear,logistic", "--folds", 4
    *records, summary = parse_records(run_cli(*arguments, "-o", "m", "--json"))
    text, page = run_cli(*arguments).stdout, (tmp_path / "m/report.html").read_text()
    predictions = pd.read_csv(tmp_path / "m/predictions.csv")

    assert len(records) == 4
    for record in records:
        rows = predictions[predictions["data"] == record["data"]]
        values, ratings = rows[record["model"]], rows["rating"]
        classes, is_classifier = ratings > summary["threshold"], record["model"] == "logistic"
        targets = classes.astype(float) if is_classifier else ratings
        expected = {
            "plcc": stats.pearsonr(values, ratings).statistic,
            "srocc": stats.spearmanr(values, ratings).statistic,
            "krocc": stats.kendalltau(values, ratings).statistic,
            "rmse": sklearn_metrics.root_mean_squared_error(targets, values),
            "mae": sklearn_metrics.mean_absolute_error(targets, values),
            "r2": sklearn_metrics.r2_score(targets, values),
            "accuracy": (
                (values > (0.5 if is_classifier else summary["threshold"])) == classes
            ).mean(),
        }
        if "srocc_by_fold" in record:
            folds = [fold for _, fold in rows.groupby("fold")]
            sroccs = [stats.spearmanr(f[record["model"]], f["rating"]).statistic for f in folds]
            expected["srocc_by_fold"] = np.average(sroccs, weights=list(map(len, folds)))
        assert {name: record[name] for name in expected} == pytest.approx(expected)
        assert record["items"] == len(rows)
        for report in (text, page):
            assert f"({len(rows)} items)" in report
            assert all(f"{record[name]:.3f}" in report for name in expected)

    training = predictions[predictions["fold"].notna()]
    assert (len(training), training["fold"].nunique()) == (item_count, summary["folds"])
    # With one regressor there is no selection bias.
    assert summary["expected"]["srocc"] == pytest.approx(records[0]["srocc"])
    assert f"Spearman {records[1]['srocc']:.2f} with 9 unseen items" in text
    correlations = pd.read_csv(tmp_path / "m/feature_values.csv").corrwith(training["rating"])
    assert summary["correlations"] == pytest.approx(correlations.to_dict())
    curve = pd.read_csv(tmp_path / "m/learning_curve.csv")
    pd.testing.assert_frame_equal(curve, pd.DataFrame(summary["learning_curve"]))
    assert curve["unseen"].iloc[-1] == pytest.approx(records[0]["srocc"])


@pytest.mark.parametrize(("slope", "verdict"), [(0, "not shown to beat chance"), (9, "a strong")])
def test_only_a_significant_model_is_called_a_predictor(run_cli, tmp_path, slope, verdict):
    x, noise = np.random.default_rng(0).normal(size=(2, 14))
    pd.DataFrame({"x": x, "rating": slope * x + noise}).to_csv(tmp_path / "t.csv", index=False)
    text = run_cli(
        "ratings", "fit", "t.csv", "--models", "linear,m5", "--folds", 7, "-o", "m"
    ).stdout
    predictions = pd.read_csv(tmp_path / "m/predictions.csv")
    chosen = re.search(r"Chosen: (\w+)", text)[1]
    srocc = stats.spearmanr(predictions[chosen], predictions["rating"]).statistic
    for report in (text, run_cli("score", "t.csv", "--model", "m").stdout):
        assert f"is {verdict}" in report
        assert f"Spearman {srocc:.2f} with 14 unseen items" in report
        assert ("predictor" in report) == bool(slope)


def test_factor_report_has_full_scale_names_and_is_recomputable(run_cli, tmp_path):
    rng = np.random.default_rng(0)
    prefix = "on a scale from 1 to 7, how much do you agree that this design is "
    scales = [prefix + word for word in ("warm", "cozy", "loud", "busy")]
    values = rng.normal(size=(41, 2))[:, [0, 0, 1, 1]] + rng.normal(0, 0.4, (41, 4))
    values[5, 2] = np.nan
    pd.DataFrame(values, columns=scales).to_csv(tmp_path / "t.csv", index=False)
    text = run_cli("ratings", "factors", "t.csv", "-o", "f").stdout
    page = html.unescape((tmp_path / "f/factors.html").read_text())
    answers, scores = (pd.read_csv(tmp_path / f"f/{n}.csv") for n in ("complete_rows", "scores"))
    loadings = pd.read_csv(tmp_path / "f/loadings.csv", index_col="scale")

    assert sorted(loadings.index) == sorted(scales)
    for scale, row in loadings.iterrows():
        cells = re.search(f">{scale}</th>(.*?)</tr>", page, re.DOTALL)[1]
        assert re.findall(r">(\S+)</td>", cells) == [f"{value:.2f}" for value in row]
        assert scale in text
        for factor in ("factor1", "factor2"):
            assert row[factor] == pytest.approx(answers[scale].corr(scores[factor]))

    correlations = answers.corr().to_numpy()
    eigenvalues, inverse = np.linalg.eigvalsh(correlations)[::-1], np.linalg.inv(correlations)
    partials = inverse / np.sqrt(np.outer(inverse.diagonal(), inverse.diagonal()))
    squares, partial_squares = (np.square(np.triu(m, 1)).sum() for m in (correlations, partials))
    alpha = 4 / 3 * (1 - answers.var().sum() / answers.sum(axis=1).var())
    chi_square = -(len(answers) - 1 - 13 / 6) * np.log(np.linalg.det(correlations))
    variance_ratios = np.square(loadings[["factor1", "factor2"]]).mean()
    assert len(answers) == len(scores) == 40
    for expected in (
        "40 rows, 4 scales",
        f"reversed: {alpha:.3f}",
        f"KMO {squares / (squares + partial_squares):.4f}",
        f"chi-square {chi_square:.2f} (df 6",
        ", ".join(f"{value:.4f}" for value in eigenvalues),
        f"Factors kept: 2, with {variance_ratios.sum():.1%}",
        f"Eigenvalues above 1: {(eigenvalues > 1).sum()}",
        *(f"{ratio:.3f}" for ratio in variance_ratios),
    ):
        assert expected in text
        assert expected in page
