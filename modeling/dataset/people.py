"""Tell the columns that say whom a row is about, and those that hold people's names, from categories.

A customer, a patient or an order is whom a row is about: new rows will be about others. A product, a shop or a manager
is a category, since new rows will have it too.
"""

import re

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ..reading.text import name_words
from ..stats.arrays import Array
from .identifiers import ID_WORDS, NUMBER_WORDS, is_named_an_amount

# These name a person by themselves, as `patient` does.
PERSONS = {
    *("applicant", "borrower", "buyer", "candidate", "cardholder", "client", "cust", "customer", "debtor", "donor"),
    *("emp", "employee", "guest", "individual", "insured", "learner", "member", "participant", "passenger", "patient"),
    *("person", "player", "policyholder", "pupil", "respondent", "shopper", "student", "subj", "subject"),
    *("subscriber", "tenant", "user", "visitor", "voter"),
    *("cliente", "klant", "kunde", "kunden", "paciente", "usuario"),
}
# These name a person or a case only as an id: `loan_id` does, but `loan` may be an amount.
CASES = {
    *("account", "acct", "card", "contract", "device", "family", "household", "loan", "policy"),
    *("admission", "application", "booking", "case", "claim", "encounter", "invoice", "lead", "order", "session"),
    *("ticket", "transaction", "visit"),
}
OWN_NUMBERS = {"email", "iban", "mrn", "msisdn", "ssn", "username"}
STAFF = {
    *("adviser", "advisor", "agent", "analyst", "assignee", "author", "broker", "clerk", "contact", "doctor", "driver"),
    *("manager", "mgr", "nurse", "officer", "operator", "owner", "physician", "rep", "salesperson", "seller"),
    *("supervisor", "surgeon", "teacher", "technician", "underwriter"),
}
OTHER_PEOPLE = {"beneficiary", "by", "holder", "recipient", "sender"}
THINGS = {
    *("ad", "airline", "airport", "area", "article", "bank", "branch", "brand", "campaign", "carrier", "category"),
    *("channel", "city", "class", "clinic", "company", "country", "county", "course", "dealer", "department", "depot"),
    *("dept", "diagnosis", "district", "employer", "hospital", "industry", "item", "job", "location", "make"),
    *("merchant", "model", "occupation", "offer", "office", "outlet", "plan", "postal", "postcode", "product"),
    *("provider", "province", "region", "resource", "role", "route", "school", "segment", "shop", "site", "sku"),
    *("source", "state", "station", "store", "supplier", "tariff", "team", "territory", "title", "town", "type"),
    *("vendor", "warehouse", "zip", "zipcode", "zone"),
}
KEY_WORDS = {*ID_WORDS, *NUMBER_WORDS, "code", "hash", "ref", "reference"}
NAME_WORDS = {"address", "firstname", "forename", "fullname", "lastname", "mobile", "name", "phone", "surname"}
TRAITS = {"age", "birth", "bmi", "born", "dob", "gender", "height", "income", "salary", "sex"}
EMAIL = r"[^@\s]+@[^@\s]+\.\w+"
FULL_NAME = re.compile(r"[^\W\d_][^\d_,;:/&()\s]*(?:,? [^\W\d_][^\d_,;:/&()\s]*){1,3}")

FEWEST_PEOPLE, FEWEST_NAMES = 10, 20
MOST_PAIRS, FEWEST_PAIRS, MOST_COLUMNS = 400, 20, 50
# A column stays the same within an id if two of its rows are this much closer than two of others, beyond noise.
STEADY, STEADY_Z = 0.6, 4.0


def header_says_whom(name: str, *, is_number: bool = False) -> bool:
    """Whether a header names whom a row is about, as `customer`, `PatientID` and `order_no` do."""
    words = _words(name)
    subject = [word for word in words if word not in {*KEY_WORDS, *NAME_WORDS, "e", "mail"}]
    is_key = bool(KEY_WORDS.intersection(words))
    if header_says_category(name):
        return False
    if not subject:
        return "mail" in words or bool(words and set(words) <= ID_WORDS)
    # "Number of patient" and "num_orders" count them.
    if is_number and words[0] in NUMBER_WORDS:
        return False
    return subject[-1] in PERSONS | OWN_NUMBERS or (subject[-1] in CASES and (is_key or not is_number))


def header_says_category(name: str) -> bool:
    """Whether a header names something that new rows will have too. `store_customer_id` does not."""
    known = [word for word in _words(name) if word in THINGS | STAFF | PERSONS | CASES]
    return bool(known) and known[-1] in THINGS | STAFF


def header_says_thing(name: str) -> bool:
    """Whether a header names a thing and no person, as `product_name` does and `product_owner` does not."""
    known = [word for word in _words(name) if word in THINGS | STAFF | PERSONS | OTHER_PEOPLE | {"address"}]
    return bool(known) and known[-1] in THINGS


def header_says_name(name: str) -> bool:
    """Whether a header that names no thing speaks of people or their addresses."""
    return not (NAME_WORDS | PERSONS | STAFF | OTHER_PEOPLE | {"street"}).isdisjoint(_words(name))


def header_says_trait(name: str) -> bool:
    """Whether a header names something that a person has, such as an age."""
    return bool(TRAITS.intersection(_words(name)))


def header_says_measure(name: str) -> bool:
    """Whether a header names an amount or a trait, whose numbers are then no ids or codes."""
    return is_named_an_amount(name) or header_says_trait(name)


def is_whom_rows_are_about(name: str, values: pd.Series, others: pd.DataFrame, *, amounts: bool) -> bool:
    """Whether a column whose values repeat says whom a row is about, by its header or by its values.

    Args:
        name, values: The column.
        others: The table's other typed columns. That they stay the same within it is evidence.
        amounts: Whether it was read as numbers, and so may be a count or a measurement.
    """
    distinct = pd.Series(values.dropna().unique())
    if len(distinct) < FEWEST_PEOPLE or header_says_category(name):
        return False
    is_key = bool(KEY_WORDS.intersection(_words(name)))
    if header_says_whom(name, is_number=amounts) and (is_key or len(distinct) >= FEWEST_NAMES):
        return True
    if not amounts and mostly_match(distinct, EMAIL):
        return True
    steady = steady_columns(values, others.iloc[:, :MOST_COLUMNS])
    # What stays the same may be a product's own code, and this its price.
    if any(header_says_category(other) and others[other].nunique() >= len(distinct) / 2 for other in steady):
        return False
    has_traits = any(map(header_says_trait, steady))
    hints = [is_key, has_traits, not amounts and _look_like_full_names(distinct)]
    return bool(steady) and len(steady) + sum(hints) >= 2


def holds_names(name: str, levels: pd.Series) -> bool:
    """Whether a category's levels, given once each, are people's names or addresses."""
    words = set(_words(name))
    if len(levels) >= 2 and mostly_match(levels, EMAIL):
        return True
    if words & STAFF:
        one_word_names = len(levels) >= 5 and levels.astype(str).str.istitle().all() and mostly_match(levels, r"\D+")
        return not words & THINGS and (one_word_names or (len(levels) >= 3 and _look_like_full_names(levels)))
    if len(levels) < FEWEST_NAMES or header_says_category(name):
        return False
    return bool(words & (NAME_WORDS | OWN_NUMBERS)) or header_says_whom(name) or _look_like_full_names(levels)


def steady_columns(values: pd.Series, others: pd.DataFrame) -> list[str]:
    """The columns in which two rows of one value are alike, and two rows of neighbouring values are not.

    Neighbours are the yardstick, since a column that merely rises with this one is alike in both.
    """
    codes = pd.factorize(values, sort=True)[0]
    # The rows by value, without the gaps, whose code of -1 sorts first.
    order = np.argsort(codes, kind="stable")[(codes < 0).sum() :]
    # Where each value starts in that order. Only those with two rows and a next value make pairs.
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    starts = starts[:-1][np.diff(starts) > 1]
    starts = starts[np.linspace(0, len(starts) - 1, min(len(starts), MOST_PAIRS)).astype(int)]
    if len(starts) < FEWEST_PAIRS or not others.shape[1]:
        return []
    next_value = np.searchsorted(codes[order], codes[order][starts], side="right")
    first, twin, neighbour = order[starts], order[next_value - 1], order[next_value]
    stranger = np.random.default_rng(0).permutation(first)
    within, across, anywhere = _distances(others, first, [twin, neighbour, stranger])
    # A row's copy is alike in everything, whatever column is tried.
    is_copy = ~within.any(axis=1)
    if (~is_copy).sum() < FEWEST_PAIRS:
        return []
    closer = (across - within)[~is_copy]
    gain, noise = closer.mean(axis=0), closer.std(axis=0) / np.sqrt(len(closer))
    return list(others.columns[(gain > STEADY * anywhere.mean(axis=0)) & (gain > STEADY_Z * noise)])


def _distances(table: pd.DataFrame, rows: Array, partners: list[Array]) -> Array:
    """For each set of partners, how far each row is from its partner in each column: in ranks, or 0 or 1."""
    distances = []
    for _, column in table.iloc[np.concatenate([rows, *partners])].items():
        if column.dtype == "category":
            own, *theirs = column.cat.codes.to_numpy().reshape(-1, len(rows))
            distances.append(np.array(theirs) != own)
        else:
            own, *theirs = rankdata(column.fillna(-np.inf)).reshape(-1, len(rows))
            distances.append(np.abs(np.array(theirs) - own))
    return np.stack(distances, axis=-1, dtype=float)


def _words(name: str) -> list[str]:
    """The header's words. `patientid` and `kundennr` are two each."""
    words = []
    for word in name_words(name):
        stem = re.sub(r"(id|no|nr|number|name)$", "", word)
        words += [stem, word[len(stem) :]] if stem != word and stem in PERSONS | CASES | THINGS | STAFF else [word]
    return words


def _look_like_full_names(distinct: pd.Series) -> bool:
    text = distinct.head(200).astype(str)
    capitalised = text.map(lambda name: name[:1].isupper() and name.split()[-1][:1].isupper())
    return bool((capitalised & text.map(FULL_NAME.fullmatch).notna()).mean() >= 0.8)


def mostly_match(distinct: pd.Series, pattern: str) -> bool:
    return bool(distinct.head(200).astype(str).str.fullmatch(pattern).mean() >= 0.8)
