"""The raters' pages. They are plain HTML forms, so a failed save is always visible."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from harmonize.errors import HarmonizeError
from harmonize.evaluation.study.criteria import CRITERIA, GRADES
from harmonize.evaluation.study.rating_log import Rater, RatingLog
from harmonize.evaluation.study.ratings import normalize_name
from harmonize.evaluation.study.trials import RatingTrial, encode_anonymous_png, shuffle_trials
from harmonize.reporting.pages import render_template

MAX_NAME_LENGTH = 60
_ROLES = ("original", "result")
_SERVER_ERROR = "The study server reported an error. Tell its operator, then reload this page."


@dataclass(frozen=True, eq=False)
class StudySite:
    trials_by_input: Sequence[Sequence[RatingTrial]]
    log: RatingLog
    seed: int
    _failed_images: set[tuple[str, str]] = field(default_factory=set)
    """The (token, role) of each image whose latest request failed. Its trial cannot be rated."""

    def create_routes(self) -> list[Route]:
        return [
            Route("/", self._render_welcome),
            Route("/rate", self._render_next_trial),
            Route("/rate/{token}", self._render_trial),
            Route("/rate/{token}", self._save_rating, methods=["POST"]),
            Route("/rate/{token}/{role}.png", self._serve_image),
        ]

    def _render_welcome(
        self, request: Request, error: str = "", existing: Rater | None = None
    ) -> Response:
        return _render_page(
            "welcome",
            409 if existing else 400 if error else 200,
            trial_count=sum(map(len, self.trials_by_input)),
            max_name_length=MAX_NAME_LENGTH,
            form=request.query_params,
            error=error,
            existing=existing,
            query=existing and _encode_query(existing),
        )

    def _render_next_trial(self, request: Request) -> Response:
        try:
            rater = _parse_rater(request)
        except HarmonizeError as error:
            return self._render_welcome(request, str(error))
        existing = self.log.find_rater(rater.name)
        # Only the person can tell whether a known name is theirs, so the welcome form asks.
        if existing and (existing != rater or "start" in request.query_params):
            return self._render_welcome(request, existing=existing)
        trials = _index_trials(self, rater.name)
        unrated = (token for token in trials if not self.log.get_grades(rater, trials[token]))
        return self._render_rating_form(rater, next(unrated, None))

    def _render_trial(self, request: Request) -> Response:
        return self._render_rating_form(self._get_trial(request)[0], request.path_params["token"])

    def _render_rating_form(
        self, rater: Rater, token: str | None, conflicting: Mapping[str, int] | None = None
    ) -> Response:
        """`token=None` is the final page. `conflicting` grades differ from the saved ones."""
        trials = _index_trials(self, rater.name)
        tokens = list(trials)
        index = tokens.index(token) if token else len(tokens)
        saved = self.log.get_grades(rater, trials[token]) if token else None
        return _render_page(
            "trial" if token else "thanks",
            409 if conflicting else 200,
            rater=rater.name,
            query=_encode_query(rater),
            token=token,
            previous_token=tokens[index - 1] if index else None,
            index=index,
            trial_count=len(tokens),
            saved=saved,
            selected=conflicting or saved or {},
        )

    async def _save_rating(self, request: Request) -> Response:
        (rater, trial), token = self._get_trial(request), request.path_params["token"]
        form = QueryParams(await request.body())
        if not all(form.get(criterion, "") in map(str, GRADES) for criterion in CRITERIA):
            raise HarmonizeError("Each question needs a grade from 1 to 5. Go back and select it.")
        if any((token, role) in self._failed_images for role in _ROLES):
            raise HTTPException(409, "Not saved: an image did not load. Go back and reload.")
        grades = {criterion: int(form[criterion]) for criterion in CRITERIA}
        save = partial(self.log.save_rating, rater, trial, grades, replace="replace" in form)
        try:
            is_saved = await run_in_threadpool(save)
        except HarmonizeError as error:
            return _report_server_error(error)
        if is_saved:
            return RedirectResponse(f"/rate?{_encode_query(rater)}", 303)
        if (existing := self.log.find_rater(rater.name)) != rater:
            return self._render_welcome(request, "Your last rating was not saved.", existing)
        return self._render_rating_form(rater, token, grades)

    def _serve_image(self, request: Request) -> Response:
        _, trial = self._get_trial(request)
        token, role = request.path_params["token"], request.path_params["role"]
        if role not in _ROLES:
            raise HTTPException(404)
        index = _ROLES.index(role)
        try:
            png = encode_anonymous_png((trial.reference, trial.image)[index], trial.digests[index])
        except HarmonizeError as error:
            self._failed_images.add((token, role))
            return _report_server_error(error)
        self._failed_images.discard((token, role))
        return Response(png, media_type="image/png")

    def _get_trial(self, request: Request) -> tuple[Rater, RatingTrial]:
        rater = _parse_rater(request)
        if trial := _index_trials(self, rater.name).get(request.path_params["token"]):
            return rater, trial
        raise HTTPException(404, "This image is no longer in the study. Start again.")


@lru_cache(maxsize=64)
def _index_trials(site: StudySite, rater_name: str) -> Mapping[str, RatingTrial]:
    """Map tokens to trials, in the rater's order."""
    trials = shuffle_trials(rater_name, site.trials_by_input, site.seed)
    return {trial.compute_token(rater_name): trial for trial in trials}


def _parse_rater(request: Request) -> Rater:
    query = request.query_params
    if query.get("designer") not in ("yes", "no"):
        raise HarmonizeError("Select whether you are a designer.")
    if len(name := normalize_name(query.get("rater", ""))) > MAX_NAME_LENGTH:
        raise HarmonizeError(f"The name exceeds {MAX_NAME_LENGTH} characters. Shorten it.")
    return Rater(name, query["designer"] == "yes")


def _report_server_error(error: HarmonizeError) -> Response:
    """Log `error` to the terminal only: its file name would reveal the method."""
    logging.getLogger(__name__).error("error: %s", error)
    return Response(_SERVER_ERROR, 500, media_type="text/plain")


def _encode_query(rater: Rater) -> str:
    return urlencode({"rater": rater.name, "designer": rater.designer_label})


def _render_page(name: str, status_code: int, **context: object) -> Response:
    template = f"evaluation/study/pages/{name}.html"
    html = render_template(template, criteria=CRITERIA, grades=GRADES, **context)
    return HTMLResponse(html, status_code)
