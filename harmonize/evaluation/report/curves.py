"""Plots of each method's gain against its delta E00, as strength varies."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from harmonize.evaluation.experiment import INPUT
from harmonize.evaluation.report.measurements import Measurements
from harmonize.reporting.plots import render_plot

_LABELS = {
    "removed": "fraction of discord removed",
    "harmony": "PCHI's harmony, minus the input's",
    "tears": "tears per 1,000 pairs",
}
_MARKERS = "osD^vP*X"
# Axis limits exclude outliers, which would compress the other methods' curves.
_X_LIMIT_FACTOR = 2.5  # times the median method's delta E00
_MIN_GAIN = -0.25


def render_trade_off_plots(measurements: Measurements, reference: str) -> dict[str, str]:
    """The data URI of each plot, by label."""
    plots = {}
    for metric, label in _LABELS.items():
        curves = _compute_curves(measurements, metric)
        plots[label] = render_plot(partial(_draw_curves, curves, reference, label), 5.9, 3.8)
    return plots


def _compute_curves(measurements: Measurements, metric: str) -> dict[str, pd.DataFrame]:
    """By method: the mean `delta_e`, and the mean `gain` over the input, at each strength."""
    swept = measurements.strengths.query("matched_to == ''")
    input_values = measurements.get_values(INPUT, metric).fillna(0).reindex(swept["case"])
    swept = swept.assign(gain=swept[metric].astype(float) - input_values.to_numpy())
    return {
        name: rows.groupby("strength")[["delta_e", "gain"]].mean()
        for name, rows in swept.groupby("method", sort=False)
    }


def _draw_curves(curves: dict[str, pd.DataFrame], reference: str, label: str, axes: Axes) -> None:
    lines = []
    for index, (name, curve) in enumerate(curves.items()):
        style = _MARKERS[index % len(_MARKERS)] + ("-k" if name == reference else "-")
        lines += axes.plot([0, *curve["delta_e"]], [0, *curve["gain"]], style, markersize=4)
    x_limit = _X_LIMIT_FACTOR * np.median([curve["delta_e"].max() for curve in curves.values()])
    points = pd.concat(curves.values())
    visible = points[(points["delta_e"] <= x_limit) & (points["gain"] >= _MIN_GAIN)]
    axes.ignore_existing_data_limits = True
    axes.update_datalim([(0, 0), *visible.to_numpy()])
    axes.autoscale_view()
    axes.set(xlabel="mean delta E00", ylabel=label)
    axes.legend(lines, curves, frameon=False, fontsize="small", loc=(1.02, 0.3))
