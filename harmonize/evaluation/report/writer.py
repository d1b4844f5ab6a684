"""A report's files: the metrics as CSV, the tables as Markdown, and the page."""

import yaml

from harmonize.evaluation import result_cache as files
from harmonize.evaluation.experiment import INPUT
from harmonize.evaluation.report.curves import render_trade_off_plots
from harmonize.evaluation.report.gallery import sample_examples
from harmonize.evaluation.report.measurements import Measurements
from harmonize.evaluation.report.sections import STATISTICS_NOTE, build_tables
from harmonize.evaluation.report.table import escape_markdown
from harmonize.evaluation.result_cache import ResultCache, read_record
from harmonize.media import write_atomically
from harmonize.reporting.pages import write_page
from harmonize.storage.tables import write_table


def write_report(cache: ResultCache, results: Measurements) -> None:
    directory, experiment, cases = cache.directory, cache.experiment, results.cases
    inputs = [f"{files.RESULTS_DIRECTORY}/{INPUT}/{name}.png" for name in cases.index]
    masks = {case.name: str(case.mask.resolve()) for case in cache.cases if case.mask}
    case_table = cases.assign(image=inputs, mask=[masks.get(name, "") for name in cases.index])
    write_table(directory / files.CASES_FILE, case_table.reset_index())
    metric_table = cases.join(results.metrics, how="inner")
    write_table(directory / files.METRICS_FILE, metric_table.reset_index())
    write_table(directory / files.STRENGTHS_FILE, results.strengths)

    run, tables = read_record(directory / files.RUN_FILE), build_tables(cache, results)
    summary = f"{len(cases)} cases on {cases['image'].nunique()} images, from {run['data']}."
    sections = [f"# Comparison of methods\n\n{escape_markdown(summary)} {STATISTICS_NOTE}"]
    sections += [f"## {x.title}\n\n{escape_markdown(x.note)}\n\n{x.to_markdown()}" for x in tables]
    with write_atomically(directory / files.TABLES_FILE) as temporary:
        temporary.write_text("\n\n".join(sections) + "\n", "utf-8", errors="replace")

    write_page(
        directory / files.PAGE_FILE,
        "evaluation/report/report.html",
        summary=summary,
        statistics_note=STATISTICS_NOTE,
        methods=experiment.config["method"],
        tables=tables,
        plots=render_trade_off_plots(results, experiment.reference),
        examples=sample_examples(cache),
        cases=cases.to_dict("index"),
        run=yaml.safe_dump(run, allow_unicode=True, sort_keys=False),
    )
