import io
import re
from html import unescape

import httpx
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from harmonize.evaluation.study.criteria import CRITERIA
from harmonize.evaluation.study.ratings import read_ratings
from tests.browser import chromium, page  # noqa: F401

START_URL = "/rate?rater=simulated&designer=no"
NEUTRAL_GRADES = dict.fromkeys(CRITERIA, 3)


def create_client(url):
    return httpx.Client(base_url=url, trust_env=False, follow_redirects=True)


def extract_links(response):
    """Return the URLs of the original, the result and the form action."""
    return [unescape(link) for link in re.findall(r'(?:src|action)="(/rate/.*?)"', response.text)]


def test_responses_hide_the_method_and_rows_match_the_served_images(start_server, table_path):
    pages, headers, images = set(), set(), []
    with start_server() as url, create_client(url) as client:
        response = client.get(START_URL)
        while links := extract_links(response):
            result = client.get(links[1])
            assert not re.search(rb"faithful|garish", response.content + result.content)
            pages.add(re.sub(r"<a .*>Previous</a>|[0-9a-f]{24}|\d+", "", response.text))
            headers.add(tuple(item for item in result.headers.items() if item[0] != "date"))
            images.append(Image.open(io.BytesIO(result.content)))
            response = client.post(links[2], data=NEUTRAL_GRADES)
    assert len(pages) == len(headers) == len({(x.format, x.mode, str(x.info)) for x in images}) == 1
    assert len(images) == 12
    for image, name in zip(images, read_ratings(table_path).image, strict=True):
        np.testing.assert_allclose(
            image.convert("RGB"), Image.open(table_path.parent / name), atol=1
        )


def test_form_is_accepted_after_server_restart(start_server, table_path):
    with start_server() as url, create_client(url) as client:
        *_, target = extract_links(client.get(START_URL))
    with start_server() as url, create_client(url) as client:
        assert "2 of 12" in client.post(target, data=NEUTRAL_GRADES).text
    assert len(read_ratings(table_path)) == 1


@pytest.mark.parametrize("grade", ["", "0", "6", "2.5"])
def test_invalid_grade_is_not_saved(start_server, grade):
    with start_server() as url, create_client(url) as client:
        *_, target = extract_links(client.get(START_URL))
        assert client.post(target, data=NEUTRAL_GRADES | {"structure": grade}).status_code == 400
        assert "1 of 12" in client.get(START_URL).text


def test_missing_file_is_named_only_in_the_log(start_server, trials, caplog):
    with start_server() as url, create_client(url) as client:
        for trial in (trial for group in trials for trial in group):
            trial.image.unlink()
        response = client.get(extract_links(client.get(START_URL))[1])
    assert response.status_code == 500
    assert not re.search("faithful|garish", response.text)
    assert re.search("faithful|garish", caplog.text)


def test_browser_accepts_keyboard_and_pointer_input(start_server, table_path, page):  # noqa: F811
    name = "Simulated <b>&"
    with start_server() as url:
        page.goto(url)
        page.get_by_label("Your name").fill(name)
        page.get_by_label("Yes").check()
        page.get_by_role("button", name="Start").click()
        expect(page.locator("header")).to_contain_text(name)
        expect(page.get_by_role("button", name="Next")).to_be_enabled()
        page.keyboard.type("5142\n")
        expect(page.locator("header")).to_contain_text("2 of 12")
        for criterion in CRITERIA.values():
            page.get_by_role("group", name=criterion.title).get_by_label("3").check()
        page.get_by_role("button", name="Next").click()
        expect(page.locator("header")).to_contain_text("3 of 12")
    rows = read_ratings(table_path)[["rater", "designer", *CRITERIA]].to_numpy().tolist()
    assert rows == [[name, True, 5, 1, 4, 2], [name, True, 3, 3, 3, 3]]


@pytest.mark.parametrize("name", ["=1+1", "@x", "-1", "", "a\0", "a" * 61])
def test_invalid_name_is_refused(start_server, name):
    with start_server() as url, create_client(url) as client:
        response = client.get("/rate", params={"rater": name, "designer": "no"})
    assert response.status_code == 400
    assert re.search('role="alert">.*name', response.text)


@pytest.mark.parametrize(
    "query",
    ["ann&designer=no", "\uff21nn&designer=no", "Ann&designer=yes", "Ann&designer=no&start="],
)
def test_known_name_needs_confirmation(start_server, query):
    with start_server() as url, create_client(url) as client:
        *_, target = extract_links(client.get("/rate?rater=Ann&designer=no"))
        client.post(target, data=NEUTRAL_GRADES)
        response = client.get(f"/rate?rater={query}")
        assert (response.status_code, extract_links(response)) == (409, [])
        link = re.search('href="(.*)">continue as Ann', response.text)[1]
        assert "2 of 12" in client.get(unescape(link)).text


def test_concurrent_raters_with_similar_names_stay_distinct(start_server, table_path):
    with start_server() as url, create_client(url) as client:
        pages = [client.get(f"/rate?rater={name}&designer=no") for name in ("Ann", "ann")]
        for response in pages:
            assert "2 of 12" in client.post(extract_links(response)[2], data=NEUTRAL_GRADES).text
    with start_server() as url, create_client(url) as client:
        assert "2 of 12" in client.get("/rate?rater=ann&designer=no").text
    assert list(read_ratings(table_path).rater) == ["Ann", "ann"]


@pytest.mark.parametrize(("designer", "message"), [("no", "already rated"), ("yes", "not saved")])
def test_conflicting_rating_is_reported_to_the_rater(start_server, table_path, designer, message):
    with start_server() as url, create_client(url) as client:
        *_, target = extract_links(client.get(START_URL))
        client.post(target, data=NEUTRAL_GRADES)
        target = target.replace("designer=no", f"designer={designer}")
        response = client.post(target, data=NEUTRAL_GRADES | {"harmony": 5})
    assert response.status_code == 409
    assert message in response.text
    assert list(read_ratings(table_path).harmony) == [3]


@pytest.mark.parametrize(("index", "attribute"), [(0, "reference"), (1, "image")])
def test_replaced_image_is_neither_shown_nor_rated(
    start_server, trials, table_path, index, attribute
):
    paths = {getattr(trial, attribute) for group in trials for trial in group}
    originals = {path: path.read_bytes() for path in paths}
    with start_server() as url, create_client(url) as client:
        links = extract_links(client.get(START_URL))
        for path in paths:
            Image.new("RGB", (64, 48)).save(path)
        assert client.get(links[index]).status_code == 500
        assert client.post(links[2], data=NEUTRAL_GRADES).status_code == 409
        for path, content in originals.items():
            path.write_bytes(content)
        assert client.get(links[index]).status_code == 200
        assert "2 of 12" in client.post(links[2], data=NEUTRAL_GRADES).text
    assert len(read_ratings(table_path)) == 1


def open_trial(page, url):  # noqa: F811
    page.goto(url.rstrip("/") + START_URL)
    expect(page.get_by_role("button", name="Next")).to_be_enabled()


@pytest.mark.parametrize(
    ("title", "expected"), [("Harmony", [5, 1, 2, 3]), ("Structural integrity", [1, 2, 5, 3])]
)
def test_digit_keys_skip_a_clicked_question(start_server, table_path, page, title, expected):  # noqa: F811
    with start_server() as url:
        open_trial(page, url)
        page.get_by_role("group", name=title).get_by_label("5").click()
        page.keyboard.type("123\n")
        expect(page.locator("header")).to_contain_text("2 of 12")
    assert read_ratings(table_path)[list(CRITERIA)].to_numpy().tolist() == [expected]


def test_saved_rating_can_be_corrected(start_server, table_path, page):  # noqa: F811
    with start_server() as url:
        open_trial(page, url)
        page.keyboard.type("1234\n")
        page.get_by_role("link", name="Previous").click()
        expect(page.get_by_role("group", name="Artifacts").get_by_label("4")).to_be_checked()
        expect(page.get_by_role("button", name="Next")).to_be_enabled()
        page.keyboard.type("55\n")
        expect(page.locator("header")).to_contain_text("2 of 12")
    assert read_ratings(table_path)[list(CRITERIA)].to_numpy().tolist() == [[5, 5, 3, 4]]


def test_last_rating_can_be_corrected(start_server, table_path):
    with start_server() as url, create_client(url) as client:
        response = client.get(START_URL)
        while links := extract_links(response):
            response = client.post(links[2], data=NEUTRAL_GRADES)
        link = unescape(re.search('href="(.*)">Correct', response.text)[1])
        correction = NEUTRAL_GRADES | {"harmony": 1, "replace": ""}
        assert "Thank you" in client.post(extract_links(client.get(link))[2], data=correction).text
    assert list(read_ratings(table_path).harmony) == [3] * 11 + [1]


@pytest.mark.parametrize("unanswered_index", [0, 1])
def test_unanswered_question_is_visible_on_a_phone(start_server, page, unanswered_index):  # noqa: F811
    page.set_viewport_size({"width": 375, "height": 560})
    with start_server() as url:
        open_trial(page, url)
        questions = page.get_by_role("group").all()
        unanswered = questions.pop(unanswered_index)
        for question in questions:
            question.get_by_label("3").click()
        page.get_by_role("button", name="Next").click()
        expect(unanswered.get_by_label("1")).to_be_focused()
        images, box = page.locator(".image-pair").bounding_box(), unanswered.bounding_box()
    assert images["y"] + images["height"] - 1 <= box["y"] <= 560 - box["height"]


def test_refused_name_keeps_the_form(start_server, page):  # noqa: F811
    with start_server() as url:
        page.goto(url)
        page.get_by_label("Your name").fill('="x"')
        page.get_by_label("Yes").check()
        page.get_by_role("button", name="Start").click()
        expect(page.get_by_role("alert")).to_contain_text("not a valid name")
        expect(page.get_by_label("Your name")).to_have_value('="x"')
        expect(page.get_by_label("Yes")).to_be_checked()
