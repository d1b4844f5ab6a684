"""A local HTTP server that accepts only same-origin requests."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Thread
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from harmonize.errors import HarmonizeError

LOOPBACK = "127.0.0.1"
MAX_BODY_BYTES = 1 << 16
"""A route may override this limit."""
_WILDCARD_ADDRESSES = ("0.0.0.0", "::")
_SECURITY_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with no-referrer, forms would send `Origin: null`
    "X-Content-Type-Options": "nosniff",
}


@contextmanager
def serve_routes(
    routes: Sequence[BaseRoute], package: str, host: str = LOOPBACK, port: int = 0
) -> Iterator[str]:
    """Serve `routes` and the `static` directory of `package` in the background, and yield the URL.

    `port=0` selects a free port. A `HarmonizeError` becomes a plain-text 400 response.
    """
    hostname = socket.gethostname() if host in _WILDCARD_ADDRESSES else host
    app = Starlette(
        routes=[*routes, Mount("/static", StaticFiles(packages=[(package, "static")]))],
        middleware=[Middleware(SameOriginMiddleware, hostname.lower())],
        exception_handlers={HarmonizeError: _handle_input_error},
        max_body_size=MAX_BODY_BYTES,
    )
    config = uvicorn.Config(
        app, log_config=None, ws="none", lifespan="off", proxy_headers=False, server_header=False
    )
    server = uvicorn.Server(config)
    with _create_listener(host, port) as listener:
        url_host = f"[{hostname}]" if ":" in hostname else hostname
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://{url_host}:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


def _create_listener(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise HarmonizeError(
            f"cannot listen on {host}, port {port}: {error.strerror}. Choose another."
        ) from None
    # asyncio does this only for sockets it creates; without it, a small response waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _handle_input_error(_: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error).encode(errors="replace"), 400)


class SameOriginMiddleware:
    """Checks `Origin` and `Host`: any website can send requests to a local port (CSRF), and can
    read the responses by resolving its own hostname to it (DNS rebinding)."""

    def __init__(self, app: ASGIApp, hostname: str) -> None:
        self.app, self.hostname = app, hostname

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        forbidden = PlainTextResponse("This server accepts only same-origin requests.", 403)
        app = self.app if self._is_same_origin(scope) else forbidden
        await app(scope, receive, send_with_headers)

    def _is_same_origin(self, scope: Scope) -> bool:
        headers, hostname = Headers(scope=scope), None
        host = headers.get("host", "")
        with suppress(ValueError):
            hostname = urlsplit(f"//{host}").hostname
        is_navigation = scope["method"] == "GET" and headers.get("sec-fetch-dest") == "document"
        return (
            hostname in (self.hostname, "localhost", LOOPBACK, scope["server"][0])
            and headers.get("origin", f"http://{host}") == f"http://{host}"
            and (is_navigation or headers.get("sec-fetch-site", "none") in ("none", "same-origin"))
        )
