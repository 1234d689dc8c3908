"""Which columns are free text, and the scores that texts get."""

import re
import uuid
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import murmurhash3_32

from modeling.checks.drift import drifted_columns
from modeling.dataset.common_words import common_words
from modeling.dataset.text_model import LETTER_TERMS, WORD_TERMS, TextModel, learn_text
from modeling.errors import InputError
from tests.dataset.test_default_split import full_name
from tests.support import clean_table, load

ENGLISH = ("furious", "delighted", " ")
CHINESE = ("失望", "满意", "")
HINDI = ("नाराज़", "संतुष्ट", " ")
THAI = ("ผิดหวัง", "ประทับใจ", "")
LETTERS = {
    ENGLISH: "abcdefghilmnoprstu",
    CHINESE: "我们客户电话服务产品问题今天时间价格账单网络",
    HINDI: "कखगचजटडतदनपबम",
    THAI: "กขคงจชดตทนบปม",
}


def filler(rng, rows, language=ENGLISH, words=8):
    letters, size = list(LETTERS[language]), 2 if language == CHINESE else 5
    vocabulary = ["".join(word) for word in np.random.default_rng(0).choice(letters, (60, size))]
    return [list(rng.choice(vocabulary, words)) for _ in range(rows)]


def notes_table(rows=1200, seed=0, language=ENGLISH, strength=1.6):
    """A table whose notes each may hold a word that raises the chance, or one that lowers it."""
    rng, table = np.random.default_rng(seed), clean_table(rows, seed)
    mood, (bad, good, space) = rng.choice([-1, 0, 1], rows), language
    notes = filler(rng, rows, language)
    for note, own in zip(notes, mood, strict=True):
        note.insert(rng.integers(len(note)), {1: bad, 0: note[0], -1: good}[own])
    churns = rng.random(rows) < expit(-1 + strength * mood - 0.7 * table["usage"])
    return table.assign(notes=[space.join(note) for note in notes], churn=np.where(churns, "yes", "no"))


def kind_of(name, values, **settings):
    dataset = load(clean_table(len(values)).assign(**{name: values}), **settings)
    return next(column.kind for column in dataset.schema.columns if column.name == name)


SENTENCES = list(notes_table(300)["notes"])
NAMES = [full_name(row) for row in range(300)]
LONG_NAMES = [f"{name} {NAMES[row - 1].split()[1]}" for row, name in enumerate(NAMES)]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", SENTENCES),
        ("x", [text.upper() for text in SENTENCES]),
        ("x", [text if row % 4 == 0 else None for row, text in enumerate(SENTENCES)]),
        ("x", [text if row % 3 == 0 else "No comment" for row, text in enumerate(SENTENCES)]),
        ("x", SENTENCES[:50] * 6),
        ("x", [f"{name} called: {text}" for name, text in zip(NAMES, SENTENCES, strict=True)]),
        *[(name, SENTENCES) for name in ("Subject", "Reason for contact", "notes_agent", "Message to seller")],
        (
            "notes",
            [" ".join(text.split()[:4]) if row % 25 == 0 else "No comment" for row, text in enumerate(SENTENCES)],
        ),
        ("customer_comments", [" ".join(text.split()[:2]) for text in SENTENCES]),
        ("product_name", [" ".join(text.split()[:4]).title() for text in SENTENCES]),
        *[("x", list(notes_table(300, language=language)["notes"])) for language in (CHINESE, HINDI, THAI)],
    ],
)
def test_free_text_is_found(name, values):
    assert kind_of(name, values) == "text"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", NAMES),
        ("x", [f"{name.split()[1]}, Mrs. {name} ({NAMES[row - 1]})" for row, name in enumerate(NAMES)]),
        ("x", [f"{name} de la {NAMES[row - 1].split()[1]}" for row, name in enumerate(NAMES)]),
        ("x", [f"{name} {NAMES[row - 1]}".upper() for row, name in enumerate(NAMES)]),
        ("full_name", [f"{name} {NAMES[row - 1]}".lower() for row, name in enumerate(NAMES)]),
        ("x", ["".join(text[:3]) for text in notes_table(300, language=CHINESE)["notes"]]),
        ("x", [f"{row} {name} Street, Springfield" for row, name in enumerate(NAMES)]),
        ("x", [f"{name.replace(' ', '.')}@example.com" for name in NAMES]),
        ("x", [str(uuid.UUID(int=row * 7919**9)) for row in range(300)]),
        ("x", [f"GB29 NWBK 6016 1331 {row:04d} 19" for row in range(300)]),
        ("x", SENTENCES[:10] * 30),
        ("job_title", [" ".join(text.split()[:3]) for text in SENTENCES[:50]] * 6),
        *[(name, LONG_NAMES) for name in ("branch_manager", "product_owner", "review_author", "Subject")],
        *[(name, [own.lower() for own in LONG_NAMES]) for name in ("account_holder", "comment_by", "nombre")],
        ("氏名", [f"{text[:3]} {text[3:6]}" for text in notes_table(300, language=CHINESE)["notes"]]),
        ("x", list(pd.date_range("2020-01-01", periods=300).strftime("%d %b %Y"))),
    ],
)
def test_names_ids_and_labels_are_no_text(name, values):
    assert kind_of(name, values) != "text"


def test_the_settings_overrule_what_is_found():
    assert kind_of("x", [text.split()[0] + str(row) for row, text in enumerate(SENTENCES)], data__text="x") == "text"
    assert kind_of("x", SENTENCES, data__categorical="x") == kind_of("x", SENTENCES, data__keep="x") == "category"
    assert kind_of("x", SENTENCES, data__drop="x", data__text="x") == "unused"
    with pytest.raises(InputError, match=r"data\.text names 'x', which another setting"):
        kind_of("x", SENTENCES, data__text="x", data__segments="x")
    with pytest.raises(InputError, match=r"no column 'y', which data\.text names"):
        kind_of("x", SENTENCES, data__text="y")


def test_a_score_is_the_sum_over_hashed_terms():
    """Stored models rely on these very terms."""
    rng = np.random.default_rng(0)
    model = TextModel(rng.uniform(1, 5, WORD_TERMS + LETTER_TERMS), rng.normal(size=WORD_TERMS + LETTER_TERMS), 0.3)
    words = ["don't", "don't pay", "pay", "pay !", "!", "! 好", "好", " 3"]
    letters = [" don", "don'", "on't", "n't ", " pay", "pay ", " ! ", " 好 "]
    expected = 0.3
    for terms, first, count, share in ((words, 0, 2**20, 1), (letters, 2**20, 2**18, 0.5)):
        places = [first + abs(murmurhash3_32(term)) % count for term in terms]
        expected += share * model.idf[places] @ model.weights[places] / np.linalg.norm(model.idf[places])
    scores = model.score(pd.Series(["Don’t  PAY!好", None], dtype="string"))
    assert scores[0] == pytest.approx(expected) and np.isnan(scores[1])


@pytest.mark.parametrize("language", [ENGLISH, CHINESE, HINDI, THAI])
def test_scores_rank_as_well_as_a_plain_model_of_letters(language):
    dataset = load(notes_table(2000, language=language))
    train, test = dataset.train, dataset.test
    plain = make_pipeline(TfidfVectorizer(analyzer="char", ngram_range=(2, 4)), LogisticRegression())
    plain_scores = plain.fit(train.texts["notes"], train.actual).decision_function(test.texts["notes"])
    scores = test.features["notes (text score)"]
    assert roc_auc_score(test.actual, scores) > max(0.72, roc_auc_score(test.actual, plain_scores) - 0.02)
    assert scores.std() == pytest.approx(train.features["notes (text score)"].std(), rel=0.12)


@pytest.mark.parametrize("forward", [False, True])
def test_a_held_out_row_is_scored_without_its_fold_or_the_future(forward):
    dataset = load(notes_table().assign(day=np.arange(1200)), split__time="day" if forward else False)
    train, fold = dataset.train, dataset.folds[2]
    unseen = ~np.isin(np.arange(len(train)), fold.fit)
    flipped = replace(train, actual=np.where(unseen, 1 - train.actual, train.actual))
    before, after = (learn_text(train.texts["notes"], rows, dataset.folds, 0)[1] for rows in (train, flipped))
    assert np.corrcoef(before[fold.held_out], after[fold.held_out])[0, 1] == pytest.approx(1)
    assert np.corrcoef(before, after)[0, 1] < 0.9
    if forward:
        assert np.corrcoef(before[fold.fit].argsort().argsort(), after[fold.fit].argsort().argsort())[0, 1] > 0.97


@pytest.mark.parametrize("share", [0.5, 0.9])
@pytest.mark.parametrize("time", [False, "day"])
@pytest.mark.parametrize("stock", ["No comment", "Ticket {} was closed"])
def test_stock_answers_are_no_drift(share, time, stock):
    table = notes_table(3000).assign(day=np.arange(3000))
    is_stock = np.random.default_rng(1).random(3000) < share
    table.loc[is_stock, "notes"] = [stock.format(row) for row in table.index[is_stock]]
    dataset = load(table, split__time=time, data__text="notes")
    assert drifted_columns(dataset.schema.profiles, dataset.test.values) == {}


@pytest.mark.parametrize(
    "form", ["Seen by Dr. Patel.", "Patel called", "- PATEL", "(McPatel)", "ask O'Patel", "Patel's"]
)
def test_a_name_is_no_common_word(form):
    texts = pd.Series([f"{form} {text}" if row % 3 else text for row, text in enumerate(SENTENCES)])
    words = common_words(texts, None)
    assert "furious" in words and not any("patel" in word for word in words)
    assert "furious" in common_words(texts.str.upper(), None)


def test_one_person_s_notes_do_not_give_their_outcome_away():
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(300), 4)
    notes = [f"{' '.join(note)} account{person}" for note, person in zip(filler(rng, 1200), who, strict=True)]
    table = clean_table().assign(customer_id=who, notes=notes, churn=(rng.random(300) < 0.4)[who])
    grouped, parted = (load(table, split__group=group).train for group in ("customer_id", False))
    assert roc_auc_score(grouped.actual, grouped.values["notes"]) < 0.58
    assert roc_auc_score(parted.actual, parted.values["notes"]) > 0.8


def test_weights_say_whose_wording_counts():
    table = notes_table(2000)
    contrary = table.index % 2 == 0
    table.loc[contrary, "churn"] = table["churn"].map({"yes": "no", "no": "yes"})
    probes = pd.Series(["furious", "delighted"])
    for heavy, sign in ((~contrary, 1), (contrary, -1)):
        model = load(table.assign(w=np.where(heavy, 9, 1)), data__weight="w").schema.text_models["notes"]
        assert sign * -np.diff(model.score(probes))[0] > 1


def test_a_change_in_what_words_mean_is_tested_forward_in_time():
    table = notes_table(3000, strength=2.5).assign(usage=0.0, date=pd.date_range("2020-01-01", periods=3000, freq="6h"))
    assert not load(table).settings.split.time
    table.loc[2250:, "notes"] = table["notes"].str.replace("furious", "livid").str.replace("delighted", "glad")
    assert load(table).settings.split.time == "date"


@pytest.mark.parametrize("notes", [["!"] * 1200, [None] * 1199 + ["one note"], [f"n{row}" for row in range(1200)]])
def test_texts_that_say_nothing_get_finite_scores(notes):
    dataset = load(clean_table().assign(notes=notes), data__text="notes")
    for rows in (dataset.train, dataset.test):
        assert np.array_equal(np.isfinite(rows.values["notes"]), rows.texts["notes"].notna())


def test_only_words_that_name_nobody_are_common():
    texts = pd.Series(SENTENCES)
    texts[:19] += " rare"
    texts[20:60] += " one'sown 0123456 with Zelda"
    texts[100:160] = "the very same words"
    groups = np.where((texts.index >= 20) & (texts.index < 60), 0, texts.index)
    words = common_words(texts, None)
    assert {"furious", "one'sown", "with"} <= set(words)
    assert not {"rare", "0123456", "zelda", "very"} & set(words)
    assert "one'sown" not in common_words(texts, groups)
    assert list(words["furious"]) == [row for row, text in enumerate(texts) if re.search(r"\bfurious\b", text)]
