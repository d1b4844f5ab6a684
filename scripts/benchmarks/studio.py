"""The latency of the studio's preview during a drag, in Chromium."""

import math
import time
from collections.abc import Iterator

import numpy as np

from scripts.benchmarks.harness import BenchmarkEnv, Row, time_call

STEP_COUNT = 180
FRAME_SECONDS = 1 / 60
# One request is in flight at a time, so the nth drawn preview belongs to the nth request.
TIMING_SCRIPT = """() => {
  const times = (window.times = { moved: [], sent: [], drawn: [] });
  const originalFetch = fetch;
  window.fetch = (path, ...rest) => {
    if (path.endsWith("draft")) times.sent.push(performance.now());
    return originalFetch(path, ...rest);
  };
  addEventListener("pointermove", (event) => times.moved.push(event.timeStamp), true);
  const recordDraw = () => times.drawn.push(performance.now());
  addEventListener("preview", () => requestAnimationFrame(recordDraw));
}"""


def benchmark_studio(env: BenchmarkEnv) -> Iterator[Row]:
    """Time from each pointer move to the first frame that shows it or a later move."""
    from harmonize import Harmonizer
    from harmonize.reporting.server import serve_routes
    from harmonize.studio.file_registry import FileRegistry
    from harmonize.studio.site import StudioSite
    from scripts.chromium import find_chromium, launch_chromium

    if not find_chromium():
        return
    photo, harmonizer = env.large_images[0], Harmonizer(device="cpu")
    registry = FileRegistry(photo, env.output_directory, env.directory)
    routes = StudioSite(registry, harmonizer.pipeline).build_routes()
    with serve_routes(routes, "harmonize.studio") as url, launch_chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(url)
        page.wait_for_selector("body[aria-busy=false]")
        wheel = page.locator("#wheel svg").bounding_box()
        assert wheel
        x, y, radius = wheel["x"] + wheel["width"] / 2, wheel["y"] + wheel["height"] / 2, 60
        page.mouse.move(x + radius, y)
        page.mouse.down()
        page.evaluate(TIMING_SCRIPT)
        for step in range(1, STEP_COUNT + 1):
            start, angle = time.perf_counter(), 2 * math.pi * step / STEP_COUNT
            page.mouse.move(x + radius * math.cos(angle), y + radius * math.sin(angle))
            time.sleep(max(start + FRAME_SECONDS - time.perf_counter(), 0))
        page.mouse.up()
        page.wait_for_selector("body[aria-busy=false]")
        times = {name: np.array(values) for name, values in page.evaluate("times").items()}

    moved = times["moved"][times["moved"] <= times["sent"][-1]]
    latencies = times["drawn"][times["sent"].searchsorted(moved)] - moved
    file_time = 1000 * time_call(lambda: harmonizer(photo))
    yield (
        "studio, from a drag to the preview of a 12 MP photo",
        f"median {np.median(latencies):.0f} ms, 95% within {np.quantile(latencies, 0.95):.0f} ms; "
        f"the whole file takes {file_time:.0f} ms",
    )
