"""Choose the entries of MODEL_TRAINING_DICT to train, and the members of each blend."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import InputError, suggest
from .scorecard import is_scorecard
from .specs import BLEND_OF, MODELS, is_baseline, is_blend

ALL = "all"
BLEND_KEYS = (BLEND_OF, "baseline")
FEWEST_MEMBERS = 2


def for_text_alone(entries: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The entries to train on a table of nothing but free text, and a note on each that is left out.

    A scorecard or a rule of thumb has no column to go by there.
    """
    idle = {}
    for name, entry in entries.items():
        model = entry.get("model") if isinstance(entry, Mapping) else None
        if is_scorecard(model):
            idle[name] = "a scorecard"
        elif is_baseline(entry) and getattr(model, "column", "") is None:
            idle[name] = "a rule of thumb"
    if len(idle) == len(entries):
        return dict(entries), []
    notes = [
        f"{name} is left out: the table has only free text, and no column for {what}." for name, what in idle.items()
    ]
    return {name: entry for name, entry in entries.items() if name not in idle}, notes


def choose_models(models: Any, names: Sequence[str] | None, where: str = MODELS) -> tuple[dict[str, Any], list[str]]:
    """The entries that have these names, or all of them, and notes on any that were added or left out.

    A blend is made of those of its members that are chosen too. If they are too few, it brings all of them along.
    Each blend comes back with its members listed. Messages call the dict `where`.
    """
    if not isinstance(models, Mapping) or not models or not all(isinstance(name, str) and name for name in models):
        raise InputError(f'{where} must map at least one name to an entry such as {{"model": ...}}.')
    for name in names or ():
        if name not in models:
            raise InputError(f"{where} has no model {name!r}. {suggest(name, models)}")
    wanted, notes = set(names or models), []
    blends = {
        name: _members(name, models, where) for name, entry in models.items() if name in wanted and is_blend(entry)
    }
    for name, members in blends.items():
        if len(members) < FEWEST_MEMBERS:
            too_few = f"{name} needs two models to blend, other than baselines"
            if names or wanted == {name}:
                raise InputError(f"{too_few}. Add them to {where}.")
            wanted.remove(name)
            notes.append(f"{too_few}, so it is left out.")
        elif len(wanted.intersection(members)) < FEWEST_MEMBERS:
            wanted.update(members)
            notes.append(f"{name} blends {', '.join(members)}, so those are trained too.")
    chosen = {
        name: {**entry, BLEND_OF: [member for member in blends[name] if member in wanted]} if name in blends else entry
        for name, entry in models.items()
        if name in wanted
    }
    if len({name.casefold() for name in chosen}) < len(chosen):
        raise InputError(
            "Two models' names differ only in case, so on some disks they would share a folder. Rename one."
        )
    return chosen, notes


def _joins_a_blend_of_all(entry: Any) -> bool:
    opts_out = isinstance(entry, Mapping) and not entry.get("joins_blend", True)
    return not (opts_out or is_blend(entry) or is_baseline(entry))


def _members(name: str, models: Mapping[str, Any], dict_name: str) -> list[str]:
    """The names of the models that a blend's entry asks for."""
    entry = models[name]
    where = f"The model {name!r} in {dict_name}:"
    if extra := [key for key in entry if key not in BLEND_KEYS]:
        raise InputError(f"{where} a blend takes no {extra[0]!r}. Give that to its members.")
    given = entry[BLEND_OF]
    if isinstance(given, str) and given == ALL:
        return [other for other in models if _joins_a_blend_of_all(models[other])]
    if not isinstance(given, list | tuple) or not all(isinstance(member, str) for member in given):
        raise InputError(f'{where} "blend_of" must be "all" or a list of models\' names, but is {given!r:.80}.')
    for member in given:
        if member not in models:
            raise InputError(f"{where} it blends {member!r}, which has no entry. {suggest(member, models)}")
        if is_blend(models[member]):
            raise InputError(f"{where} it blends {member!r}, which is a blend. List that one's members instead.")
    if len(set(given)) < FEWEST_MEMBERS:
        raise InputError(f'{where} "blend_of" must name at least two models.')
    return list(dict.fromkeys(given))
