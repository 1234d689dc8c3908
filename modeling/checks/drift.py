"""Whether rows look like the training rows, and whether a difference points to how they were exported."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pandas as pd
from scipy.stats import binom, chi2_contingency

from ..dataset.columns import CATEGORY, DATE, NUMBER, Column
from ..dataset.profiles import Profile, tally
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..errors import listing
from ..findings import Finding
from ..phrases import number, percent
from ..stats.arrays import Array
from ..stats.measure import PROBABILITY
from ..stats.sampling import Sampling

FALSE_ALARM_RATE = 0.001
SMALLEST_SHIFT = 0.1
# A category is gone if it had this share of the rows, and has kept under a tenth of that.
COMMON_SHARE, LEFT_OF_IT = 0.05, 0.1
MORE_GAPS, FAR_OUT = 0.3, 0.2
# A bin of this share cannot come or go unnoticed, though it moves few rows.
NOTABLE_SHARE = 0.02
NEARLY_ALL, CROWDED = 0.95, 0.6
AS_IT_WAS = "Export it as it was or, if the change is meant, train again on rows that have it."


def drifted_columns(
    profiles: Mapping[str, Profile],
    values: pd.DataFrame,
    sampling: Sampling | None = None,
    *,
    include_empty: bool = False,
) -> dict[str, float]:
    """The columns that differ from their profiles beyond noise: by a tenth of their rows, or by a whole bin.

    The shift is the total variation distance, Σ |before − now| / 2 over the bins' shares. Noise is ruled out by
    Pearson's chi-squared test, with Bonferroni's correction for the number of columns.

    Args:
        profiles: The training rows' profiles, by column.
        values: The typed rows to compare.
        sampling: Their weights and groups.
        include_empty: Also report a column that is all blank, which `Schema.read` names in its notes.

    Returns:
        Each such column's shift, the largest first.
    """
    shifts, sampling = {}, sampling or Sampling(len(values))
    for name, profile in profiles.items():
        if not include_empty and values[name].isna().all():
            continue
        counts = np.array([profile.counts, tally(profile.bins, values[name], sampling)])
        shares = counts / counts.sum(axis=1, keepdims=True)
        shift = float(np.abs(shares[0] - shares[1]).sum() / 2)
        larger, smaller = shares.max(axis=0), shares.min(axis=0)
        is_large = shift >= SMALLEST_SHIFT or ((larger >= NOTABLE_SHARE) & (smaller < LEFT_OF_IT * larger)).any()
        if is_large and _p_value(counts, profile, sampling) * len(profiles) < FALSE_ALARM_RATE:
            shifts[name] = shift
    return dict(sorted(shifts.items(), key=lambda item: -item[1]))


def _p_value(counts: Array, profile: Profile, sampling: Sampling) -> float:
    """Test whether the two rows of counts, of training and of now, have the same shares."""
    # Each side counts only as many rows as are, in effect, independent.
    independent = np.array([[profile.weight], [sampling.effective_units / sampling.rows]])
    filled = counts[:, counts.sum(axis=0) > 0] * independent
    # Half a row more in every cell keeps one odd row in a small table from counting as proof.
    filled += counts.sum(axis=1, keepdims=True) / counts.sum(axis=1).min() / 2
    return float(chi2_contingency(filled).pvalue)


def drifted_features(schema: Schema, rows: Sample, *, include_empty: bool = False) -> dict[str, float]:
    """As `drifted_columns`, and also the categories whose rare levels, which share one bin, have been replaced."""
    shifts = drifted_columns(schema.profiles, rows.values, rows.sampling, include_empty=include_empty)
    for column in schema.features:
        if column.kind != CATEGORY or column.name not in schema.profiles:
            continue
        profile, units = schema.profiles[column.name], rows.sampling.effective_units
        # Chance brings new levels as often as training had levels of one row (Good 1953), so at most this often.
        by_chance = min(len(column.levels) / (sum(profile.counts) * profile.weight), 1)
        unseen = unseen_share(column, rows.values[column.name], rows.sampling)
        p = binom.sf(round(unseen * units) - 1, round(units), by_chance)
        if unseen - by_chance >= SMALLEST_SHIFT and p * len(schema.profiles) < FALSE_ALARM_RATE:
            shifts[column.name] = max(unseen, shifts.get(column.name, 0))
    return dict(sorted(shifts.items(), key=lambda item: -item[1]))


def unseen_share(column: Column, values: pd.Series, sampling: Sampling) -> float:
    """The share of the rows whose category training did not have."""
    return sampling.mean(_unseen(column, values).to_numpy())


def describe_drift(shifts: Mapping[str, float]) -> str:
    """The result of `drifted_columns` in words, to end a sentence."""
    named = [f"{name} ({shift:.0%})" for name, shift in list(shifts.items())[:8]]
    more = f" and {len(shifts) - len(named)} more" if len(shifts) > len(named) else ""
    return f"{', '.join(named)}{more}. The figure is the share of rows that would have to change value to match"


def drift(schema: Schema, rows: Sample, what: str, include_empty: bool = False) -> Iterator[Finding]:
    """Columns in which these rows, which the user knows as `what`, differ from the training rows."""
    if shifts := drifted_features(schema, rows, include_empty=include_empty):
        remedy = "Check that they were recorded the same way; if the change is real, train on newer rows."
        yield Finding("drift", f"The {what} differ from the training rows in {describe_drift(shifts)}.", remedy)


def faulty_export(schema: Schema, rows: Sample) -> list[Finding]:
    """The drifted columns that seem to be recorded otherwise: renamed, blank, all zeros or on another scale."""
    return _export_findings(schema, rows, _fault)


def suspect_columns(schema: Schema, rows: Sample) -> list[Finding]:
    """The drifted columns that are stuck or replaced. A batch can really be so, so this alone proves no fault."""
    return _export_findings(schema, rows, _suspicion)


def _export_findings(
    schema: Schema, rows: Sample, describe: Callable[[Column, Profile, pd.Series, Sampling], str]
) -> list[Finding]:
    columns = {column.name: column for column in schema.features}
    return [
        Finding("drift", evidence, AS_IT_WAS, serious=True, column=name)
        for name in drifted_features(schema, rows, include_empty=True)
        if (evidence := describe(columns[name], schema.profiles[name], rows.values[name], rows.sampling))
    ]


def score_drift(profile: Profile, scores: Array, sampling: Sampling) -> str:
    """A sentence on how the scores have moved, or nothing if they have not, by the test that columns get."""
    values = pd.Series(scores)
    if not drifted_columns({PROBABILITY: profile}, pd.DataFrame({PROBABILITY: values}), sampling):
        return ""
    return (
        f"The scores have shifted (PSI {number(profile.psi(values, sampling)[0], 2)}): they average "
        f"{percent(sampling.mean(scores))}, against {percent(profile.mean)} on the run's test rows."
    )


def _fault(column: Column, profile: Profile, values: pd.Series, sampling: Sampling) -> str:
    """A sentence on what shows that the column was exported otherwise, or nothing."""
    before, now = profile.shares, profile.shares_of(values, sampling)
    # The last bin holds the gaps.
    if now[-1] - before[-1] >= MORE_GAPS:
        return f"{column.name} is blank in {percent(now[-1])} of the rows, against {percent(before[-1])} in training."
    if profile.bins.levels is None:
        return _fault_in_numbers(column, profile, values, sampling)
    gone = np.flatnonzero((before >= COMMON_SHARE) & (now < LEFT_OF_IT * before))
    gone = gone[gone < len(profile.bins.levels)]
    if len(gone) and unseen_share(column, values, sampling) >= before[gone].sum() / 2:
        counts = values[_unseen(column, values)].value_counts()
        new, old = counts[counts > 0].index, [profile.bins.levels[place] for place in gone]
        return (
            f"In {column.name}, {listing(new, 3)} {'is' if len(new) == 1 else 'are'} new and "
            f"{listing(old, 3)} {'has' if len(old) == 1 else 'have'} all but gone, as if renamed."
        )
    return ""


def _fault_in_numbers(column: Column, profile: Profile, values: pd.Series, sampling: Sampling) -> str:
    low, high = column.reading.low, column.reading.high
    if low is None or high is None or column.kind == DATE:
        return ""
    zeros, usual = _share_at(0, profile, values, sampling)
    # A flag is left out, as a batch may well hold only one of its two kinds of row.
    if column.kind == NUMBER and len(profile.bins.tops) > 1 and zeros >= NEARLY_ALL and zeros - usual >= MORE_GAPS:
        return f"{column.name} is 0 in {percent(zeros)} of the rows, against at most {percent(usual)} in training."
    width = high - low or abs(high)
    if (far := sampling.mean(((values < low - width) | (values > high + width)).to_numpy())) >= FAR_OUT:
        return f"{column.name} is far out of training's range in {percent(far)} of the rows, as if in another unit."
    return ""


def _suspicion(column: Column, profile: Profile, values: pd.Series, sampling: Sampling) -> str:
    """A sentence on what may show that the column is stuck or replaced, or nothing."""
    if column.kind not in (CATEGORY, NUMBER):
        return ""
    if values.nunique(dropna=False) == 1:
        return f"{column.name} has the same value in every row."
    if column.kind == CATEGORY:
        unseen = unseen_share(column, values, sampling)
        return f"In {column.name}, {percent(unseen)} of the rows have a level that is new." if unseen >= CROWDED else ""
    before, now = profile.shares, profile.shares_of(values, sampling)
    share, usual = _share_at(values.mode().iloc[0], profile, values, sampling)
    if share - usual >= MORE_GAPS:
        return f"{column.name} has one and the same value in {percent(share)} of the rows, as if filled in."
    # Numbers that have shrunk around the edge of a bin fill its neighbour too.
    before, now = (np.convolve(shares[:-1], [1, 1]) for shares in (before, now))
    crowded = (now - before).argmax()
    if now[crowded] - before[crowded] >= CROWDED:
        return (
            f"{column.name} has {percent(now[crowded])} of the rows in a range that held {percent(before[crowded])} "
            "in training, as if in another unit."
        )
    return ""


def _share_at(value: float, profile: Profile, values: pd.Series, sampling: Sampling) -> tuple[float, float]:
    """The share of the rows that have this number, and the most that it can have been in training."""
    return sampling.mean((values == value).to_numpy()), profile.shares[profile.bins.assign(pd.Series([value]))[0]]


def _unseen(column: Column, values: pd.Series) -> pd.Series:
    return values.notna() & ~values.isin(column.levels)
