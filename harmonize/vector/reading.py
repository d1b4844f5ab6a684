"""Reading a document, with the files that it embeds as data URIs. No other URL is opened."""

import base64
import binascii
import codecs
import re
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from harmonize import media
from harmonize.errors import HarmonizeError
from harmonize.media.kinds import MAX_DOCUMENT_BYTES, is_token_file
from harmonize.vector.css import CssScanner
from harmonize.vector.css_syntax import CssSource
from harmonize.vector.document import Document, EmbeddedFile, Excerpt, Value
from harmonize.vector.svg import find_svg_values
from harmonize.vector.text_pairs import find_text_pairs
from harmonize.vector.tokens import find_token_values

MAX_EMBEDDING_DEPTH = 4
_DATA_URI = re.compile(r"\s*data:\s*image/([^;,]*)([^,]*),", re.IGNORECASE)
_PERCENT_ESCAPE = re.compile("%([0-9a-fA-F]{2})")
_UTF16_CODECS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_UTF8_BOM = codecs.BOM_UTF8.decode("latin-1")


def read_document(path: Path, max_pixels: int = media.MAX_PIXELS) -> tuple[Document, list[str]]:
    """Return the document, and a note on each kind of color that cannot be rewritten."""
    reader, suffix = _DocumentReader(max_pixels), path.suffix.lower()
    try:
        if not path.is_file():
            raise HarmonizeError("there is no such file. Check the path.")
        if path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise HarmonizeError(
                f"it exceeds the limit of {MAX_DOCUMENT_BYTES >> 20} MB. Split it."
            )
        if suffix == ".json" and not is_token_file(path):
            raise HarmonizeError('it has no design tokens; expected objects with a "$value".')
        document = reader.parse_document(path.read_bytes(), suffix)
    except OSError as error:
        raise HarmonizeError(
            f"{path}: cannot be read ({error.strerror}). Check its permissions."
        ) from error
    except HarmonizeError as error:
        raise HarmonizeError(f"{path}: {error}") from None
    notes = [f"an embedded image was not recolored: {x}" for x in dict.fromkeys(reader.errors)]
    if reader.unparsed:
        notes.append(
            f"{len(reader.unparsed)} computed or invalid colors were not recolored, "
            f"such as {reader.unparsed[0][1][:60]!r}"
        )
    # The renderer must not decode what was refused here.
    return replace(document, is_renderable=suffix == ".svg" and not reader.errors), notes


def encode_image(image: media.Picture, quality: int | None) -> tuple[bytes, list[str]]:
    """Encode an embedded raster in its own format. Also returns the notes of `media.write`."""
    assert image.format
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, f"embedded{image.format.suffixes[0]}")
        notes = media.write(image, path, quality)
        return path.read_bytes(), notes


@dataclass
class _DocumentReader:
    remaining_pixels: int
    errors: list[str] = field(default_factory=list)
    unparsed: list[tuple[int, str]] = field(default_factory=list)
    _depth: int = 0

    def parse_document(self, data: bytes, suffix: str) -> Document:
        if codec := _UTF16_CODECS.get(data[:2], ""):
            try:
                data = data.decode(codec).encode()
            except UnicodeError:
                raise HarmonizeError("the UTF-16 text is damaged. Save it as UTF-8.") from None
        if b"\0" in data:
            raise HarmonizeError("it holds binary data; expected text. Save it as UTF-8.")
        text, scanner = data.decode("latin-1"), CssScanner(self._parse_url, self.unparsed)
        if suffix == ".svg":
            values = find_svg_values(text, scanner, "utf-8" if codec else None)
            return Document(text, values, utf16_codec=codec)
        without_bom = text.removeprefix(_UTF8_BOM).rjust(len(text))
        if suffix != ".css":
            return Document(text, find_token_values(without_bom, scanner), utf16_codec=codec)
        rules = scanner.parse_rules(source := CssSource(without_bom))
        values = list(scanner.find_values(source, rules))
        return Document(text, values, *find_text_pairs(source, rules), utf16_codec=codec)

    def _parse_url(self, url: str) -> list[Value]:
        if not (header := _DATA_URI.match(url)):
            return []
        span, is_svg = (header.end(), len(url.rstrip())), header[1].lower().startswith("svg")
        payload = Excerpt(url, span, _PERCENT_ESCAPE, lambda x: chr(int(x[1], 16)))
        data, is_base64 = payload.text.encode("latin-1"), "base64" in header[2].lower()
        self._depth += 1
        try:
            if self._depth > MAX_EMBEDDING_DEPTH:
                raise HarmonizeError(f"data URIs are nested over {MAX_EMBEDDING_DEPTH} deep.")
            data = base64.b64decode(data + b"==") if is_base64 else data
            content = self.parse_document(data, ".svg") if is_svg else self._decode_image(data)
        except (HarmonizeError, binascii.Error) as error:
            self.errors.append(str(error))
            return []
        finally:
            self._depth -= 1
        if is_base64 or not isinstance(content, Document) or content.utf16_codec:
            return [EmbeddedFile((span,), content, is_base64)]
        # Percent-encoded markup is edited in place, so it keeps its choice of escapes.
        return payload.restore_spans(replace(x, url_depth=x.url_depth + 1) for x in content.values)

    def _decode_image(self, data: bytes) -> media.Picture:
        with tempfile.TemporaryDirectory() as directory:
            (path := Path(directory, "embedded")).write_bytes(data)
            try:
                image = media.read(path, self.remaining_pixels)
            except HarmonizeError as error:
                raise HarmonizeError(str(error).removeprefix(f"{path}: ")) from None
        self.remaining_pixels -= sum(frame.color[..., 0].size for frame in image.frames)
        return image
