"""The tables of a report."""

from collections.abc import Sequence

from harmonize.evaluation.experiment import INPUT, Experiment
from harmonize.evaluation.report.measurements import Measurements
from harmonize.evaluation.report.table import Cell, Table, format_differences, format_means
from harmonize.evaluation.result_cache import ResultCache
from harmonize.evaluation.runner import COST_IMAGE_SIZE
from harmonize.evaluation.statistics import run_paired_tests

STATISTICS_NOTE = (
    "Brackets hold 95% bootstrap intervals. p is that of the paired t-test, then of Wilcoxon's test"
    " where it differs; both are two-sided, and corrected by Holm's method over their table."
    " Where every difference has one nonzero value, p is Wilcoxon's alone."
    " Intervals and tests treat an image with all its cases as one unit."
)
_MAIN_METRICS = ("pchi", "psnr", "ssim", "delta_e", "removed")
_EDGE_METRICS = ("tears", "lost_edges", "edge_fidelity", "texture_fidelity")
_ABLATION_METRICS = (*_MAIN_METRICS, "tears", "lost_edges", "chroma_kept")
_TESTED_METRICS = ("pchi", "delta_e", "removed", "tears")


def build_tables(cache: ResultCache, results: Measurements) -> list[Table]:
    """All nonempty tables."""
    experiment = cache.experiment
    other_metrics = [x for x in results.metrics if x not in _MAIN_METRICS + _EDGE_METRICS]
    kind_metrics = [x for x in ("removed", "pchi") if x in results.metrics]
    pairs = [(experiment.reference, name) for name in (INPUT, *experiment.baseline_names)]
    tables = [
        build_comparison_table(experiment, results),
        _tabulate_differences("Differences", results, pairs),
        _tabulate_matched(experiment, results),
        _tabulate_means("Edges and texture", results, list(experiment.methods), _EDGE_METRICS),
        _tabulate_means("Other metrics", results, experiment.compared_names, other_metrics),
        *_tabulate_ablation(experiment, results),
        *(_tabulate_by_kind(experiment, results, metric) for metric in kind_metrics),
        _tabulate_costs(cache),
    ]
    return [table for table in tables if table.row_names and table.columns]


def build_comparison_table(experiment: Experiment, results: Measurements) -> Table:
    return _tabulate_means("Comparison", results, experiment.compared_names, _MAIN_METRICS)


def _tabulate_means(
    title: str, results: Measurements, names: Sequence[str], metrics: Sequence[str]
) -> Table:
    columns = {}
    for metric in (x for x in metrics if x in results.metrics):
        intervals = [results.compute_interval(results.get_values(name, metric)) for name in names]
        columns[metric] = format_means(intervals)
    note, counts = "At full strength.", [results.count_cases(name) for name in names]
    if min(counts, default=0) < len(results.cases):
        note += " Some cases failed, so these means cover different cases."
        columns["cases"] = [Cell(str(count)) for count in counts]
    return Table(title, note, "method", names, columns)


def _tabulate_differences(
    title: str, results: Measurements, pairs: Sequence[tuple[str, str]]
) -> Table:
    metrics = [metric for metric in _TESTED_METRICS if metric in results.metrics]
    get_values = results.get_values
    samples = {((a, b), x): (get_values(a, x), get_values(b, x)) for a, b in pairs for x in metrics}
    tests = run_paired_tests(samples, results.seed, results.cases["image"])
    columns = {x: format_differences([tests[pair, x] for pair in pairs]) for x in metrics}
    names = [f"{first} minus {second}" for first, second in pairs]
    return Table(title, "At full strength.", "difference", names, columns)


def _tabulate_matched(experiment: Experiment, results: Measurements) -> Table:
    reference, baselines = experiment.reference, experiment.baseline_names
    metrics, get_values = ("removed", "tears"), results.get_matched_values
    pairs = {
        (name, metric): (get_values(reference, name, metric), get_values(name, reference, metric))
        for name in baselines
        for metric in ("delta_e", *metrics)
    }
    samples = {key: pairs[key] for key in pairs if key[1] in metrics}
    tests = run_paired_tests(samples, results.seed, results.cases["image"])
    columns = {}
    for metric in ("delta_e", *metrics):
        digits = 2 if metric == "delta_e" else 3
        texts = [[f"{x.mean():z.{digits}f}" for x in pairs[name, metric]] for name in baselines]
        columns[metric] = [Cell(" / ".join(pair)) for pair in texts]
        if metric in metrics:
            differences = [tests[name, metric] for name in baselines]
            columns[f"difference in {metric}"] = format_differences(differences)
    note = (
        "In each case, the method with the larger delta E00 is run again at the strength "
        f"that matches the other's. Each pair of means is {reference} / the method."
    )
    return Table("At equal delta E00", note, "method", baselines, columns)


def _tabulate_ablation(experiment: Experiment, results: Measurements) -> list[Table]:
    configs = experiment.config["method"]
    bases = {name: x["versus"] for name, x in configs.items() if x.get("versus") in configs}
    rows = [(bases.get(name), name) for name, x in configs.items() if x.get("ablation")]
    names = list(dict.fromkeys(name for row in rows for name in row if name))
    return [
        _tabulate_means("Ablation", results, names, _ABLATION_METRICS),
        _tabulate_differences("Ablation, step by step", results, list(bases.items())),
    ]


def _tabulate_by_kind(experiment: Experiment, results: Measurements, metric: str) -> Table:
    values, cases = results.get_values(experiment.reference, metric), results.cases
    kinds, columns = sorted(set(cases["kind"])), {}
    for mode in sorted(set(cases["mode"])):
        subsets = [values[(cases["kind"] == kind) & (cases["mode"] == mode)] for kind in kinds]
        intervals = list(map(results.compute_interval, subsets))
        columns[mode] = [
            Cell(text, f"{bounds} n = {x.count}".strip() if x.count else "")
            for (text, bounds), x in zip(format_means(intervals), intervals, strict=True)
        ]
    note = f"For {experiment.reference}, over n cases."
    return Table(f"Kind of image by mode: {metric}", note, "kind", kinds, columns)


def _tabulate_costs(cache: ResultCache) -> Table:
    costs = {x: cost for x in cache.experiment.compared_names if (cost := cache.load_cost(x))}
    networks = [cache.experiment.methods[name].networks for name in costs]
    # The state dict includes frozen weights.
    sizes = [[sum(t.numel() for t in x.state_dict().values()) for x in row] for row in networks]
    columns = {
        "parameters": [Cell(" + ".join(f"{size:,}" for size in row) or "0") for row in sizes],
        "GFLOPs": [Cell(f"{x['flops'] / 1e9:.2f}" if x["flops"] else "") for x in costs.values()],
        "images per second": [Cell(f"{1 / x['seconds']:.1f}") for x in costs.values()],
    }
    note = (
        f"For one image of {COST_IMAGE_SIZE} x {COST_IMAGE_SIZE}, on the machine that made this "
        "report. FLOPs are those of convolutions and matrix products. A second count of "
        "parameters is that of the frozen attention network."
    )
    return Table("Cost", note, "method", list(costs), columns)
