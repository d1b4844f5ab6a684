import base64
import json

import pytest
from coloraide import Color
from hypothesis import given
from hypothesis import strategies as st

from harmonize.color.css_colors import format_channels, join_channels
from harmonize.errors import HarmonizeError
from harmonize.vector.reading import read_document

RED, GREEN = (255, 0, 0), (0, 128, 0)
SVG = '<svg xmlns="http://www.w3.org/2000/svg">{}</svg>'


@pytest.fixture
def document_reader(tmp_path):
    def read_text(suffix, text, encoding="utf-8"):
        (path := tmp_path / f"file{suffix}").write_bytes(text.encode(encoding))
        return read_document(path)

    return read_text


def expand_template(template):
    """Return the input and the expected output. `«a|b»` is `a` in one and `b` in the other."""
    first, *parts = template.split("«")
    choices = [(part.partition("»")[0].split("|"), part.partition("»")[2]) for part in parts]
    return [first + "".join(x[index] + rest for x, rest in choices) for index in (0, 1)]


def encode_base64(text):
    return base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    ("suffix", "template"),
    [
        (".css", "#f00, .red /* #f00 */ {color:«#f00|#008000»;content:'#f00';font:1em red}"),
        (".css", "\ufeff/* é */\r\na {\r\n\fborder: 1px «RED|#008000»!important\r}"),
        (".css", "a{color:«#F008|#00800088»;fill:«#ff000080|#00800080»;stroke:currentColor}"),
        (".css", "a{color:RGBA( «255|0»,«0|128» , 0, var(--a, 1));b:rgb(«100|0»% «0|50»% 0%/.5)}"),
        (".css", "a{color:hsl(«0|0.333»turn 100% «50|25.098»% / 10%)}"),
        (".css", "@media print{a{&:hover{color:color-mix(in srgb,«red|#008000» 5%,blue)}}}"),
        (".css", "a{color:rgb(from «red|#008000» r g b);mask:linear-gradient(red,#0000)}"),
        (".css", "a{--x:«255,0|0,128»,0;--y:var(--x);--z:255,0,0;color:rgba(var(--y),.5)}"),
        (".css", ":root{--a-rgb:«255 0|0 128» 0;--b:«0 100% 50|120 100% 25»%;--font:red}"),
        (".css", "a{color:rgb(var(--x, «255, 0|0, 128», 0));fill:var(--y,«red|#008000»)"),
        (".css", "a{b:url(\"data:image/svg+xml,%3csvg fill='«%23f00|%23008000»'/%3e\")}"),
        (".css", "a{b:url(data:image/svg+xml;utf8,<svg%20fill=\\'«red|%23008000»\\'/>)}"),
        (
            ".css",
            "a{b:url(data:image/svg+xml;base64,«"
            + "|".join(encode_base64(f"<svg fill='{x}'/>") for x in ("red", "#008000"))
            + "»)}",
        ),
        (".svg", SVG.format("<!-- red --><g id=\"red\" fill = '«red|#008000»'>é #f00</g>")),
        (".svg", SVG.format('<g a=">" style="font:&quot;é&quot;;fill:«&#35;f00|#008000»"/>')),
        (".svg", SVG.format('<use href="#f00" fill="url(#f00) «#f00|#008000»"/><style/>')),
        (".svg", SVG.format("<style>a&gt;b{}<![CDATA[a>b{fill:«red|#008000»}]]></style>")),
        (".svg", SVG.format("<style>a{fill:«red|#008000»<!-- red -->}</style>")),
        (".svg", SVG.format('<set attributeName="fill" values="«red|#008000»;blue"/>')),
        (
            ".svg",
            SVG.format(
                '<g id="a"><stop stop-color="red"/></g><stop stop-color="«red|#008000»"/>'
                '<mask><g fill="url(#a)" stroke="red"/></mask>'
            ),
        ),
        (
            ".svg",
            '<!DOCTYPE svg [<!ENTITY a "fill:«red|#008000»;">]>'
            + SVG.format('<g style="&a;"/><g style="&a;"/>'),
        ),
        (
            ".json",
            '{"a": {"$type": "color", "$description": "#f00", "b": {"$value": {"colorSpace": '
            '"srgb", "components": [«1, 0|0, 0.5», 0], "alpha": 0.5, "hex": "«#ff0000|#008000»"}},'
            '\n"c": {"$value": "{a.red}"}, "d": {"$value": "«red|#008000»"}},'
            '"e": {"$type": "fontFamily", "$value": "red"},'
            '"f": {"$type": "shadow", "$value": [{"color": "«#f00|#008000»", "blur": 1e1}]}}',
        ),
        (".json", '{"color": {"é": {"value": "«#f00|#008000»", "comment": "#f00"}}}'),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_only_color_values_are_rewritten(document_reader, suffix, template, encoding):
    before, expected = expand_template(template)
    document, notes = document_reader(suffix, before, encoding)
    assert document.encode({}, {}) == before.encode(encoding)
    assert document.encode({RED: GREEN}, {}).decode(encoding) == expected
    assert not notes


@given(
    st.sampled_from(["hsl(", "hwb(", "lab(", "lch(", "oklab(", "oklch(", "color(display-p3 "]),
    st.tuples(*[st.integers(0, 255)] * 3),
)
def test_written_channels_denote_the_exact_color(prefix, color):
    units = ("",) * 3
    parsed = Color(join_channels(prefix, format_channels(prefix, units, color), units))
    assert [255 * x for x in parsed.convert("srgb").clip().coords()] == pytest.approx(
        color, abs=0.501
    )


def test_text_pairs_follow_variables_and_the_page(document_reader):
    document, _ = document_reader(
        ".css",
        ":root{--page:#000;--loop:var(--loop)}body{background:var(--page)}a{color:red}"
        ".button{color:var(--text);background:var(--fill)}.ok{--text:#fff;--fill:green}"
        "b{color:var(--loop)}",
    )
    assert document.text_pairs == [(RED, (0, 0, 0)), ((255, 255, 255), GREEN)]


def test_colors_that_cannot_be_rewritten_are_noted(document_reader):
    _, notes = document_reader(
        ".css", "a{color:hsl(var(--h) 50% 50%);background:url(data:image/png;base64,AAAA)}"
    )
    assert "embedded image was not recolored" in notes[0]
    assert "hsl(var(--h) 50% 50%)" in notes[1]


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        (".svg", "<svg><g></svg>", "malformed .mismatched tag: line 1"),
        (".svg", "<html/>", "expected <svg>"),
        (".svg", SVG.format("<g>" * 200 + "</g>" * 200), "limit of 128 levels"),
        (".svg", '<!DOCTYPE svg [<!ENTITY a "x"><!ENTITY b "&a;&a;">]><svg/>', "'b' is .*nested"),
        (".svg", '<!DOCTYPE svg [<!ENTITY a SYSTEM "a.txt">]><svg>&a;</svg>', "'a' is external"),
        (".svg", f'<!DOCTYPE svg [<!ENTITY a "{"x" * 2000}">]><svg>{"&a;" * 600}</svg>', "expand"),
        (".css", "a{" * 200, "limit of 128 levels"),
        (".css", "a{}\0", "binary"),
        (".json", '{"a": {"$value": "red"}', "malformed"),
        (".json", '{"a":' * 200 + '{"$value": 1' + "}" * 201, "limit of 128 levels"),
        (".json", json.dumps({"name": "red"}), "no design tokens"),
    ],
    ids=range(11),
)
def test_invalid_document_error_names_cause(document_reader, suffix, text, message):
    with pytest.raises(HarmonizeError, match=f"file{suffix}: .*{message}"):
        document_reader(suffix, text)
