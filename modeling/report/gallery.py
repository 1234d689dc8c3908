"""A page's figures: which there are, the question that each answers, and their images."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from ..diagnostics.common.definition import DONE
from ..files import safe_name
from ..store.results import StoredResult

# Of each question's figures, the first two that there are lead, and the others fold away.
QUESTIONS = {
    "Does it rank?": ("roc", "gains", "precision_recall", "lift", "bands", "distribution", "ks", "concordance"),
    "Can its chances be believed?": ("calibration", "probability_lift"),
    "What does it earn?": ("profit", "confusion_matrix", "cutoffs", "decision_curve"),
    "Where does it fail?": ("segments", "fairness"),
    "Why does it score so?": ("importance", "effects", "points", "words", "coefficients"),
    "How sure is all this?": ("metrics", "resampling", "bias_variance"),
}
COMPARING_QUESTIONS = {
    "Do the models really differ?": ("pairwise", "delong", "mcnemar", "cochrans_q"),
    "Where do they differ?": ("gains", "profit", "roc", "calibration", "lift"),
}
LEARNER_QUESTIONS = {
    "Does it find whom acting changes?": ("uplift_curve", "effect_bands"),
    "What does acting on it earn?": ("profit_by_share",),
}
OTHER_QUESTION = "What else was looked at?"
LEADING = 2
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


@dataclass(frozen=True)
class Question:
    """A question with the figures that answer it: the `leading` ones, and the `further` ones that fold away."""

    text: str
    leading: list[Picture]
    further: list[Picture]

    @property
    def pictures(self) -> list[Picture]:
        return [*self.leading, *self.further]


def by_question(shown: Sequence[Picture], questions: Mapping[str, Sequence[str]] = QUESTIONS) -> list[Question]:
    """The figures under the questions that they answer. The user's own come last, and are never folded."""
    groups = {text: named(shown, names) for text, names in questions.items()}
    asked = [Question(text, group[:LEADING], group[LEADING:]) for text, group in groups.items() if group]
    others = [picture for picture in shown if not any(picture in group for group in groups.values())]
    return [*asked, Question(OTHER_QUESTION, others, [])] if others else asked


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
