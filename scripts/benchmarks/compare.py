"""`harmonize compare`: our method against each baseline, and a resumed run against the first."""

from collections.abc import Iterator

from scripts.benchmarks.harness import HARMONIZE, BenchmarkEnv, Row, format_ratio, time_command

_BASELINES = ("moon-spencer", "cohen-or", "reinhard", "paper", "optimized")


def benchmark_comparison(env: BenchmarkEnv) -> Iterator[Row]:
    from harmonize.evaluation.result_cache import COST_FILE, RECORDS_DIRECTORY, read_record
    from harmonize.evaluation.runner import COST_IMAGE_SIZE
    from harmonize.mapping.affine import PixelAffine
    from harmonize.mapping.models import save_model

    report, untrained = env.directory / "report", env.directory / "paper.safetensors"
    save_model(PixelAffine(), untrained)  # as fast as a trained one
    argv = [*HARMONIZE, "compare", env.make_inputs(env.small_images, 4, ".png"), "-o", report]
    argv += [f"method=[ours,{','.join(_BASELINES)}]", f"+trained.paper={untrained}"]
    first, resumed = (time_command(*argv, "modes=[complementary]", repeats=1) for _ in range(2))
    yield "compare, 4 cases, resumed when done", format_ratio(resumed, first, "the first run")
    our_time, *baseline_times = (
        read_record(report / RECORDS_DIRECTORY / name / COST_FILE)["seconds"]
        for name in ("ours", *_BASELINES)
    )
    label = f"an image of {COST_IMAGE_SIZE} x {COST_IMAGE_SIZE}"
    for name, baseline_time in zip(_BASELINES, baseline_times, strict=True):
        yield f"{label}, against {name}", format_ratio(our_time, baseline_time, name)
