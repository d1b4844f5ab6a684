import numpy as np
from PIL import Image

from harmonize.vector.reading import read_document
from harmonize.vector.rendering import add_missing_colors, render_document


def render_svg(path, content):
    path.write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xi="http://www.w3.org/2001/XInclude" '
        f'viewBox="0 0 40 40"><rect width="40" height="40" fill="#00f"/>{content}</svg>'
    )
    document, _ = read_document(path)
    frame = add_missing_colors(render_document(document), document.list_colors())
    return set(map(tuple, np.unique(frame.color[frame.alpha > 0], axis=0).tolist()))


def test_other_files_are_not_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (4, 4), "red").save("a.png")
    (tmp_path / "a.css").write_text("rect{fill:red}")
    (tmp_path / "a.txt").write_text("text")
    content = "".join(
        f'<image href="{base}a.png" width="9" height="9"/><style>@import "{base}a.css";</style>'
        f'<text y="20"><xi:include href="{base}a.txt" parse="text"/></text>'
        for base in ("", f"{tmp_path}/", f"{tmp_path.as_uri()}/")
    )
    assert render_svg(tmp_path / "a.svg", content) == {(0, 0, 255)}


def test_colors_that_do_not_render_are_fitted_too(tmp_path):
    colors = render_svg(tmp_path / "a.svg", "<style>a:hover{fill:red}</style>")
    assert colors == {(0, 0, 255), (255, 0, 0)}
