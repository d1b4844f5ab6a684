"""The HTTP routes. Each request carries all options and strokes, so the server has no session."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from threading import Lock

import torch
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from harmonize import media
from harmonize import settings as default
from harmonize.color.hex_colors import RGB, rgb_to_hex
from harmonize.errors import HarmonizeError
from harmonize.harmony.mode import CLASSIC_MODES, MAX_SECTORS, load_named_modes
from harmonize.media.formats import FORMATS, FORMATS_BY_SUFFIX
from harmonize.palettes.sources import parse_colors, read_palette
from harmonize.pipeline.core import Pipeline
from harmonize.pipeline.preview import encode_jpeg, encode_png, make_preview
from harmonize.reporting.pages import render_template
from harmonize.studio.brush import MAX_RADIUS, parse_strokes
from harmonize.studio.canvas import PREVIEW_SIZES, Canvas
from harmonize.studio.export import ImageEdit
from harmonize.studio.file_registry import FileRegistry, RegisteredFile
from harmonize.studio.options import ApplyOptions, load_look_settings
from harmonize.studio.wheel import compute_histograms, describe_harmony, describe_ring

MAX_UPLOAD_BYTES, MAX_EDIT_BYTES = 2 << 30, 4 << 20
MAX_PALETTE_COLORS = 64
ICON_SIZE = 128
_THREAD_COUNT = torch.get_num_threads()


@dataclass(frozen=True, eq=False)
class StudioSite:
    registry: FileRegistry
    pipeline: Pipeline
    max_pixels: int = media.MAX_PIXELS
    pipeline_arguments: Sequence[str] = ()
    """The command-line arguments with which `apply` loads the same pipeline."""
    _icon_lock: Lock = field(default_factory=Lock)
    """Bounds memory: icon requests are concurrent, and each decodes a full image."""

    def build_routes(self) -> list[Route]:
        edit_path = "/images/{key}/{action}"
        return [
            Route("/", self._serve_page),
            Route("/colors", _serve_colors),
            Route("/images/{key}/icon.png", self._serve_icon),
            Route("/images/{key}/original", self._serve_original),
            Route(edit_path, self._serve_edit, methods=["POST"], max_body_size=MAX_EDIT_BYTES),
            self._build_upload_route("/images", self._register_image),
            self._build_upload_route("/looks", self._register_look),
            self._build_upload_route("/palette", _load_palette),
        ]

    def open_canvas(self, file: RegisteredFile) -> Canvas:
        """Return the cached canvas, or reload it if the file's modification time changed."""
        with file.rewrite_errors():
            return _load_canvas(self, file.path, _get_mtime(file.path))

    def _build_upload_route(self, path: str, handler: Callable[[RegisteredFile], object]) -> Route:
        async def serve_upload(request: Request) -> Response:
            name = request.query_params.get("name", "")
            file = await self.registry.store_upload(name, request.stream())
            with file.rewrite_errors():
                return JSONResponse(await run_in_threadpool(handler, file))

        return Route(path, serve_upload, methods=["POST"], max_body_size=MAX_UPLOAD_BYTES)

    def _get_file(self, request: Request) -> RegisteredFile:
        if file := self.registry.images.get(key := request.path_params["key"]):
            return file
        raise HTTPException(404, f"image {key} is not registered. Reload the page.")

    def _serve_page(self, _: Request) -> Response:
        # "custom" is a template file for users; on the page, dragging a sector replaces it.
        other_modes = sorted(load_named_modes().keys() - {*CLASSIC_MODES, "custom"})
        other_modes.sort(key=lambda name: name.startswith("matsuda"))
        page = render_template(
            "studio/page.html",
            default=default,
            modes=[default.MODE, *CLASSIC_MODES, *other_modes],
            formats={format.suffixes[0][1:]: format.name for format in FORMATS},
            max_radius=MAX_RADIUS,
            config={
                "images": list(map(_describe_file, self.registry.images.values())),
                "looks": list(self.registry.looks),
                "rings": {name: describe_ring(name) for name in default.WHEELS},
                "suffixes": list(FORMATS_BY_SUFFIX),
                "maxSectors": MAX_SECTORS,
            },
        )
        return HTMLResponse(page)

    def _serve_icon(self, request: Request) -> Response:
        file = self._get_file(request)
        with self._icon_lock, file.rewrite_errors():
            content = _render_icon(file.path, _get_mtime(file.path), self.max_pixels)
        return Response(content, media_type="image/png")

    def _serve_original(self, request: Request) -> Response:
        canvas = self.open_canvas(self._get_file(request))
        frame, size = canvas.frames["fine"], [canvas.width, canvas.height]
        return _make_response(encode_png(frame), {"size": size, "opaque": frame.alpha is None})

    async def _serve_edit(self, request: Request) -> Response:
        return await run_in_threadpool(self._process_edit, request, await request.body())

    def _process_edit(self, request: Request, body: bytes) -> Response:
        try:
            data = json.loads(body)
            options, strokes = data["options"], data["strokes"]
        except (KeyError, TypeError, ValueError, RecursionError):
            raise HarmonizeError("the body must be JSON with options and strokes.") from None
        file, query = self._get_file(request), request.query_params
        try:
            parsed = ApplyOptions.from_json(options, self.registry.looks), parse_strokes(strokes)
        except HarmonizeError as error:  # on status 422, the page reverts the last change
            raise HTTPException(422, str(error)) from None
        # During a drag the browser competes for the CPU, and one thread is faster than several.
        torch.set_num_threads(1 if query.get("size") == "draft" else _THREAD_COUNT)
        with file.rewrite_errors():
            edit = ImageEdit(file, self.open_canvas(file), *parsed)
            return self._run_action(request.path_params["action"], edit, query)

    def _run_action(self, action: str, edit: ImageEdit, query: QueryParams) -> Response:
        canvas, settings, strokes = edit.canvas, edit.options.settings, edit.strokes
        match action:
            case "preview":
                return _render_preview(edit, query.get("size", ""))
            case "protected":
                return _make_response(encode_png(canvas.render_protection(settings, strokes)), {})
            case "scores":
                return JSONResponse(canvas.compute_scores(settings, strokes))
            case "result":
                download = edit.export_image(*_parse_format(query), self.max_pixels)
            case "look":
                download = edit.export_look(".png" if query.get("format") == "png" else ".cube")
            case "command":  # JSONResponse cannot encode a file name that is not UTF-8
                output = self.registry.output_directory
                command = edit.export_command(
                    *_parse_format(query), output, self.pipeline_arguments
                )
                return Response(json.dumps(command), media_type="application/json")
            case _:
                raise HTTPException(404)
        return _make_response(*download, "application/octet-stream")

    def _register_image(self, file: RegisteredFile) -> object:
        self.open_canvas(file)
        return _describe_file(self.registry.images.setdefault(file.key, file))

    def _register_look(self, file: RegisteredFile) -> object:
        load_look_settings(file)
        return _describe_file(self.registry.looks.setdefault(file.key, file))


@lru_cache(maxsize=4)
def _load_canvas(site: StudioSite, path: Path, _mtime: int) -> Canvas:
    return Canvas(site.pipeline, media.read(path, site.max_pixels))


@lru_cache(maxsize=2048)
def _render_icon(path: Path, _mtime: int, max_pixels: int) -> bytes:
    frame = media.read(path, max_pixels).frames[0]
    return encode_png(make_preview(frame, ICON_SIZE), compression=6)


def _get_mtime(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0


def _describe_file(file: RegisteredFile) -> dict[str, str]:
    return {"key": file.key, "name": file.name}


def _serve_colors(request: Request) -> Response:
    return JSONResponse(_format_palette(parse_colors(request.query_params.get("text", ""))))


def _load_palette(file: RegisteredFile) -> list[str]:
    if not isinstance(colors := read_palette(file.path), tuple):
        raise HarmonizeError(f"{file.name} is a palette library; expected a single palette.")
    if not colors:
        raise HarmonizeError(f"{file.name} contains only grays; expected a chromatic color.")
    return _format_palette(colors)


def _format_palette(colors: Sequence[RGB]) -> list[str]:
    if len(colors) > MAX_PALETTE_COLORS:
        raise HarmonizeError(f"got {len(colors)} colors; expected at most {MAX_PALETTE_COLORS}.")
    return list(map(rgb_to_hex, colors))


def _parse_format(query: QueryParams) -> tuple[str | None, int | None]:
    if (quality := query.get("quality")) and quality not in map(str, range(1, 101)):
        raise HarmonizeError(f"quality={quality} is out of range; expected 1 to 100.")
    return query.get("format") or None, int(quality) if quality else None


def _render_preview(edit: ImageEdit, size: str) -> Response:
    """Opaque drafts and tiles are JPEG, which a browser receives and decodes faster than PNG."""
    if size not in PREVIEW_SIZES:
        raise HarmonizeError(f"size={size!r} is unknown; expected {', '.join(PREVIEW_SIZES)}.")
    settings = edit.options.settings
    fitted, frame = edit.canvas.render_preview(settings, edit.strokes, size)
    histograms = compute_histograms(edit.canvas.frames[size], frame, settings.wheel)
    metadata = describe_harmony(fitted, settings) | {"histograms": histograms}
    if size == "fine" or frame.alpha is not None:
        return _make_response(encode_png(frame), metadata)
    return _make_response(encode_jpeg(frame), metadata, "image/jpeg")


def _make_response(content: bytes, metadata: object, media_type: str = "image/png") -> Response:
    headers = {"X-Metadata": json.dumps(metadata, separators=(",", ":"))}
    return Response(content, 200, headers, media_type)
