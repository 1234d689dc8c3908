"""A page's figures: which there are, the question that each answers, and their images."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from ..diagnostics.common.definition import DONE
from ..files import safe_name
from ..store.results import StoredResult

QUESTIONS = {
    "How good is it, and how sure is that?": ("metrics", "resampling", "bias_variance"),
    "Does it put the right rows first?": ("roc", "precision_recall", "concordance", "ks", "distribution", "bands"),
    "What does acting on it achieve?": ("gains", "lift", "cutoffs", "confusion_matrix", "profit", "decision_curve"),
    "Can its scores be read as chances?": ("calibration", "probability_lift"),
    "For whom does it work?": ("segments", "fairness"),
    "What does it go by?": ("importance", "effects", "words", "coefficients", "points"),
}
COMPARING_QUESTIONS = {
    "Do the models really differ?": ("pairwise", "delong", "mcnemar", "cochrans_q"),
    "Where do they differ?": ("roc", "gains", "lift", "calibration", "profit"),
}
LEARNER_QUESTIONS = {
    "Does it find whom acting changes?": ("uplift_curve", "effect_bands"),
    "What does acting on it earn?": ("profit_by_share",),
}
OTHER_QUESTION = "What else was looked at?"
# With the text and the what-if panel, this keeps the report under 3 MB.
MOST_EMBEDDED_BYTES = 2_500_000


@dataclass(frozen=True)
class Picture:
    """One diagnostic's figure. Its `source` is a file beside the page, the image itself, or empty for lack of room."""

    name: str
    title: str
    guide: str
    headline: str
    source: str
    anchor: str


def pictures(results: Mapping[str, StoredResult], kind: str = "figure") -> list[Picture]:
    """The figures that were drawn. `kind` starts their anchors, so that two sets can share a page."""
    found = []
    for item in results.values():
        if item.status == DONE:
            headline, file_name = item.facts["headline"] or item.title, quote(safe_name(item.name))
            found.append(
                Picture(item.name, item.title, item.guide, headline, f"{file_name}.png", f"{kind}-{file_name}")
            )
    return found


def left_out(results: Mapping[str, StoredResult]) -> list[StoredResult]:
    return [item for item in results.values() if item.status != DONE]


def by_question(
    shown: Sequence[Picture], questions: Mapping[str, Sequence[str]] = QUESTIONS
) -> dict[str, list[Picture]]:
    """The figures under the questions that they answer. The user's own come last."""
    question_of = {name: question for question, names in questions.items() for name in names}
    groups: dict[str, list[Picture]] = {question: [] for question in (*questions, OTHER_QUESTION)}
    for picture in shown:
        groups[question_of.get(picture.name, OTHER_QUESTION)].append(picture)
    return {question: group for question, group in groups.items() if group}


def named(shown: Sequence[Picture], names: Sequence[str]) -> list[Picture]:
    return [picture for name in names for picture in shown if picture.name == name]


class Embedder:
    """Puts images into one page, for as long as there is room."""

    def __init__(self) -> None:
        self.room = MOST_EMBEDDED_BYTES

    def embed(self, shown: Sequence[Picture], folder: Path) -> list[Picture]:
        embedded = []
        for picture in shown:
            image = base64.b64encode((folder / f"{safe_name(picture.name)}.png").read_bytes()).decode()
            fits = len(image) <= self.room
            if fits:
                self.room -= len(image)
            embedded.append(replace(picture, source=f"data:image/png;base64,{image}" if fits else ""))
        return embedded
