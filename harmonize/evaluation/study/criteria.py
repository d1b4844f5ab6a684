"""The rating criteria. On every scale, 5 is best."""

from typing import NamedTuple

GRADES = (1, 2, 3, 4, 5)


class Criterion(NamedTuple):
    title: str
    question: str
    worst_label: str
    best_label: str


CRITERIA = {
    "harmony": Criterion(
        "Harmony", "How well do the colors of the result go together?", "clashing", "harmonious"
    ),
    "naturalness": Criterion(
        "Naturalness", "How believable are they for what is shown?", "unnatural", "natural"
    ),
    "structure": Criterion(
        "Structural integrity", "Are the original's shapes and details kept?", "lost", "intact"
    ),
    "artifacts": Criterion(
        "Artifacts", "Is it free of new bands, blotches and halos?", "severe", "none"
    ),
}
