from urllib.parse import urlsplit

import httpx
import pytest
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from harmonize.errors import HarmonizeError
from harmonize.reporting.server import MAX_BODY_BYTES, serve_routes

PACKAGE = "harmonize.evaluation.study"


async def echo_body(request):
    return PlainTextResponse(await request.body())


def raise_input_error(_):
    raise HarmonizeError("<b>.png: no such file.")


@pytest.fixture(scope="module")
def client():
    routes = [Route("/", echo_body, methods=["GET", "POST"]), Route("/bad", raise_input_error)]
    with (
        serve_routes(routes, PACKAGE) as url,
        httpx.Client(base_url=url, trust_env=False) as client,
    ):
        yield client


def test_same_origin_request_is_accepted_on_loopback(client):
    assert client.base_url.host == "127.0.0.1"
    for name in ("127.0.0.1", "localhost"):
        host = f"{name}:{client.base_url.port}"
        headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
        assert client.post("/", content="hello", headers=headers).text == "hello"


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "[broken"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_hosts_and_origins_are_refused(client, headers):
    for method, path in (("GET", "/"), ("POST", "/"), ("GET", "/static/study.css")):
        assert client.request(method, path, headers=headers).status_code == 403


def test_cross_site_navigation_is_accepted_but_post_is_refused(client):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert client.get("/", headers=headers).status_code == 200
    assert client.post("/", headers=headers).status_code == 403


def test_only_the_static_directory_is_served(client):
    response = client.get("/static/study.css")
    assert response.status_code == 200
    assert "default-src 'self'" in response.headers["content-security-policy"]
    assert client.get("/static/%2e%2e/site.py").status_code == 404


def test_oversized_request_is_refused(client):
    assert client.post("/", content=bytes(MAX_BODY_BYTES + 1)).status_code == 413


def test_input_error_is_returned_as_plain_text(client):
    response = client.get("/bad")
    assert (response.status_code, response.text) == (400, "<b>.png: no such file.")
    assert response.headers["content-type"].startswith("text/plain")


def test_port_in_use_is_named():
    with serve_routes([], PACKAGE) as url:
        port = urlsplit(url).port
        with (
            pytest.raises(HarmonizeError, match=f"port {port}"),
            serve_routes([], PACKAGE, port=port),
        ):
            pass
