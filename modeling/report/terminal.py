"""What the terminal shows of the data and of the results."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from ..dataset.schema import Schema
from ..diagnostics._drawing import short
from ..execution.journal import Journal, printable
from ..findings import Finding
from ..phrases import capitalised, counted, interval, joined, metric_title, number
from ..study import RunInfo, Study
from .summary import failures

MOST_LINES = 12


def show_data(journal: Journal, info: RunInfo, schema: Schema) -> None:
    data, labels = info.data, schema.labels
    split = ""
    if data.get("outer_folds"):
        split = f": each is tested on in one of {data['outer_folds']} outer folds, and trained on in the others"
    elif data["training_rows"]:
        split = f": {data['training_rows']:,} to train on and {data['test_rows']:,} to test on"
    journal.say(f"Read {counted(data['rows'], 'row')} from {data['source']}{split}.", "bold")
    if why := data.get("split", {}).get("why"):
        journal.say(why)
    journal.say(
        f"Positive: {labels.target} = {labels.positive} ({labels.why}); {data['test_positives']:,} test rows have it."
    )
    if data["training_rows"]:
        kinds = Counter(column.kind for column in schema.features)
        journal.say(f"Learning from {joined([counted(count, f'{kind} column') for kind, count in kinds.items()])}.")
        _some(journal, [f"Excluded {name}: {reason}." for name, reason in data["excluded"].items()])
    _some(journal, info.notes)
    show_findings(journal, info.findings)


def show_findings(journal: Journal, findings: Sequence[Finding]) -> None:
    for finding in findings:
        if finding.accepted:
            journal.say(f"Accepted [{finding.name}] {finding.evidence}", "dim")
        else:
            level, style = ("Serious", "red") if finding.serious else ("Warning", "yellow")
            journal.say(f"{level} [{finding.code}] {finding.message}", style)


def show_results(journal: Journal, study: Study, summary: Mapping[str, Any], folder: Path) -> None:
    if study.verdict.alarm:
        journal.say(f"\n{study.verdict.alarm}", "bold red")
    journal.show(_leaderboard(study))
    for row in study.panel:
        figure = f"{number(row['value'])} ({interval(row['low'], row['high'])})"
        groups = f"{row['groups']} groups ({counted(row['rows'], 'row')})"
        journal.say(f"{study.featured.name}'s {metric_title(row['metric'])} on {groups}: {figure}.", "dim")
    # Serious findings about the data are said again, as they have long scrolled away.
    show_findings(journal, [finding for finding in study.findings if finding.model or finding.serious])
    show_ending(journal, summary, folder / "report.html")
    journal.say("")
    verdict = study.verdict
    lines = [(verdict.alarm, "bold red"), (verdict.changes, "bold"), (f"{verdict.action} {verdict.result}", "bold")]
    for text, style in [*lines, (verdict.population, ""), (verdict.model, ""), (verdict.assumption, "dim")]:
        if text:
            journal.say(text, style)
    if (advice := study.advice) and study.info.later:
        journal.say(f"\n{advice.headline} {advice.step}", "bold")
        for text in filter(None, [advice.cause, advice.cost, *study.info.later.effect]):
            journal.say(text)


def show_ending(journal: Journal, summary: Mapping[str, Any], path: Path) -> None:
    for failure in failures(summary):
        journal.say(f"{failure.rstrip('.')}. See run.log.", "red")
    journal.sum_up_warnings()
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    journal.say(f"Results, after {journal.seconds:.0f} s: {shown}")


def _some(journal: Journal, lines: Sequence[str]) -> None:
    for line in lines[:MOST_LINES]:
        journal.say(line, "dim")
    for line in lines[MOST_LINES:]:
        journal.log(line)
    if len(lines) > MOST_LINES:
        journal.say(f"{len(lines) - MOST_LINES:,} more such lines are in run.log.", "dim")


def _leaderboard(study: Study) -> Table:
    shown = study.setup.leading_metrics
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0))
    table.add_column("Model", no_wrap=True)
    if study.featured.cv_score is not None:
        table.add_column("CV score", justify="right")
    for metric in shown:
        table.add_column(Text(printable(f"{capitalised(metric_title(metric.name))} (95%)")), overflow="fold")
    for model in study.models:
        cells = [short(model.name, 24).lstrip("\u200b")]
        if study.featured.cv_score is not None:
            cells.append(number(model.cv_score, 4))
        if (found := model.table("metrics")) is not None:
            rows = found.set_index("metric").loc[[metric.name for metric in shown]]
            cells += [f"{number(row.value)} ({interval(row.low, row.high)})" for row in rows.itertuples()]
        table.add_row(
            *(Text(printable(cell)) for cell in cells), style="bold" if model.name == study.recommended else ""
        )
    return table
