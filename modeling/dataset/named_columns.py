"""The columns that the settings name, found in a table."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError, Problems, listing
from ..project.settings import Settings
from ..reading.table import no_header_hint
from ..reading.text import find_column


@dataclass(frozen=True)
class Roles:
    """The table's columns that the settings name, by what they are for."""

    target: str
    id: str | None
    group: str | None
    time: str | None
    weight: str | None
    treatment: str | None
    # Each column of amounts as the settings name it, and its name in the table.
    payoffs: dict[str, str]
    segments: list[str]
    protected: list[str]
    categorical: list[str]
    text: list[str]
    keep: list[str]
    drop: list[str]

    @classmethod
    def of(cls, settings: Settings, columns: Sequence[str]) -> "Roles":
        """Find the columns. One InputError names every setting whose column is not there."""
        problems, hint = Problems(), no_header_hint(columns)
        if_stale = hint or "If a setting is left from another table, remove it."

        def find(name: str | None, setting: str, remedy: str = if_stale) -> str | None:
            if name is not None:
                with problems.collecting():
                    return find_column(name, columns, setting, remedy)
            return None

        def find_all(names: Sequence[str] | None, setting: str) -> list[str]:
            return [found for name in names or () if (found := find(name, setting))]

        data = settings.data
        roles = cls(
            target=find(str(data.target), "data.target (or --target)", remedy=hint) or "",
            id=find(data.id, "data.id"),
            group=find(settings.split.group or None, "split.group"),
            time=find(settings.split.time or None, "split.time"),
            weight=find(data.weight, "data.weight"),
            treatment=find(data.treatment, "data.treatment"),
            payoffs={key: found for key in settings.money_columns if (found := find(key, settings.money_setting))},
            segments=find_all(data.segments, "data.segments"),
            protected=find_all(data.protected, "data.protected"),
            categorical=find_all(data.categorical, "data.categorical"),
            text=find_all(data.text, "data.text"),
            keep=find_all(data.keep, "data.keep"),
            drop=find_all(data.drop, "data.drop"),
        )
        find_all(list(data.missing) if isinstance(data.missing, dict) else [], "data.missing")
        problems.refuse_if_any()
        if roles.target in roles.needed:
            raise InputError(
                f"The target {roles.target!r} cannot also be a segment, a weight, a payoff column, a protected column, "
                "the treatment or part of the split."
            )
        if both := [name for name in roles.text if name in {*roles.needed, *roles.categorical, roles.target, roles.id}]:
            raise InputError(
                f"data.text names {listing(both)}, which another setting uses as the target, an id, a category or an "
                "amount. Free text can be none of those, so remove it from one of the two."
            )
        return roles

    @property
    def needed(self) -> set[str]:
        """The columns whose values are used even if they are no features."""
        single = filter(None, [self.group, self.time, self.weight, self.treatment])
        return {*single, *self.payoffs.values(), *self.segments, *self.protected}

    @property
    def exclusions(self) -> dict[str, str]:
        """The columns whose role keeps them from being features, each with that reason."""
        reasons = {name: "listed in data.protected" for name in self.protected if name not in self.keep}
        reasons |= dict.fromkeys(self.drop, "listed in data.drop")
        for name, reason in (
            (self.weight, "the weight"),
            (self.time, "the split's time column"),
            (self.group, "the split's group column"),
            (self.id, "the id"),
            (self.treatment, "the treatment"),
            (self.target, "the target"),
        ):
            if name is not None:
                reasons[name] = reason
        return reasons
