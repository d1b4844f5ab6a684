"""Fixtures for pages in real Chromium. A test file imports both."""

import pytest
from playwright.sync_api import expect

from scripts.chromium import find_chromium, launch_chromium

TIMEOUT_MILLISECONDS = 60_000


@pytest.fixture(scope="module")  # Playwright holds this thread's event loop while it runs
def chromium():
    if not find_chromium():
        pytest.skip("there is no chromium on PATH")
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def page(chromium):
    """A script error, a Content Security Policy violation or a non-local request fails the test."""
    errors = []
    with chromium.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(TIMEOUT_MILLISECONDS)
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on(
            "console",
            lambda message: "Security Policy" in message.text and errors.append(message.text),
        )
        local_prefixes = ("http://127.0.0.1:", "blob:http://127.0.0.1:", "data:")
        page.on(
            "request",
            lambda request: request.url.startswith(local_prefixes) or errors.append(request.url),
        )
        yield page
    assert not errors
