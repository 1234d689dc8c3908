"""What the terminal shows of the data and of the results."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from rich import box
from rich.table import Table
from rich.text import Text

from ..dataset.schema import Schema
from ..decision.verdict import Verdict
from ..diagnostics.common.drawing import short
from ..diagnostics.common.running import ModelEvaluation
from ..execution.log import RunLog, printable
from ..execution.pool import Pool
from ..findings import Finding
from ..phrases import capitalised, counted, interval, joined, metric_title, number
from ..store.summary import failures
from ..study import RunInfo, Study

MOST_LINES = 12


def show_data(log: RunLog, info: RunInfo, schema: Schema) -> None:
    data, labels = info.data, schema.labels
    split = ""
    if not data["test_rows"]:
        split = f": {data['training_rows']:,} to train on. The test rows stay unopened"
    elif data.get("outer_folds") and "run" in data:
        split = f": {data['training_rows']:,} to recalibrate on"
    elif data.get("outer_folds"):
        split = f": each is tested on in one of {data['outer_folds']} outer folds, and trained on in the others"
    elif data["training_rows"]:
        split = f": {data['training_rows']:,} to train on and {data['test_rows']:,} to test on"
    log.say(f"Read {counted(data['rows'], 'row')} from {data['source']}{split}.", "bold")
    if why := data.get("split", {}).get("why"):
        log.say(why)
    in_test = f"; {data['test_positives']:,} test rows have it" if data["test_rows"] else ""
    log.say(f"Positive: {labels.target} = {labels.positive} ({labels.why}){in_test}.")
    if data["training_rows"] and "run" not in data:
        kinds = Counter(column.kind for column in schema.features)
        log.say(f"Learning from {joined([counted(count, f'{kind} column') for kind, count in kinds.items()])}.")
        _some(log, [f"Excluded {name}: {reason}." for name, reason in data["excluded"].items()])
    _some(log, info.notes)
    show_findings(log, info.findings)


def show_findings(log: RunLog, findings: Sequence[Finding]) -> None:
    for finding in findings:
        if finding.accepted:
            log.say(finding.accepted_note, "dim")
        else:
            level, style = ("Serious", "red") if finding.serious else ("Warning", "yellow")
            log.say(f"{level} [{finding.code}] {finding.message}", style)


def show_training(searches: Mapping[str, tuple[pd.DataFrame, Sequence[str | None]]], pool: Pool) -> None:
    """Given each model's CV results and its fits' keys, say which candidates failed, and what came from the cache."""
    reused = []
    for name, (cv_results, keys) in searches.items():
        if count := sum(key in pool.reused for key in keys):
            reused.append(name if count == len(keys) else f"{name} ({count} of {len(keys)} fits)")
        if errors := [error for error in cv_results["error"] if error]:
            failed = f"{len(errors)} of {len(cv_results)} candidates"
            pool.log.say(f"{name}: {failed} failed and were left out ({errors[0]}).", "yellow")
    if reused:
        pool.log.say(f"Reused from the cache: {', '.join(reused)}. --fresh trains again.")


def show_results(log: RunLog, study: Study, folder: Path) -> None:
    if study.verdict.alarm:
        log.say(f"\n{study.verdict.alarm}", "bold red")
    log.show(_leaderboard(study.models, study.recommended))
    for row in study.panel:
        figure = f"{number(row['value'])} ({interval(row['low'], row['high'])})"
        groups = f"{row['groups']} groups ({counted(row['rows'], 'row')})"
        log.say(f"{study.featured.name}'s {metric_title(row['metric'])} on {groups}: {figure}.", "dim")
    # Serious findings about the data are said again, as they have long scrolled away.
    is_first_time = study.follow_up.own_verdict is not None
    show_findings(log, [finding for finding in study.findings if finding.model or finding.serious or is_first_time])
    _show_next_steps(log, study.follow_up.summary)
    show_verdict(log, study.verdict)
    for name in study.scorecards:
        if name in study.costs:
            log.say(study.costs[name].text)
    for place, sentence in enumerate(study.follow_up.sentences):
        log.say(sentence if place else f"\n{sentence}", "" if place else "bold")
    log.say(f"\nThe report can be opened now, after {log.seconds:.0f} s: {_from_here(folder / 'report.html')}")


def show_verdict(log: RunLog, verdict: Verdict) -> None:
    log.say("")
    for text, style in verdict.lines:
        if text:
            log.say(text, style)


def show_quick_results(
    log: RunLog,
    models: Sequence[ModelEvaluation],
    findings: Sequence[Finding],
    summary: Mapping[str, Any],
    folder: Path,
) -> None:
    verdict = summary["verdict"]
    log.show(_leaderboard(models, models[0].name))
    show_findings(log, [finding for finding in findings if finding.model or finding.serious])
    _show_next_steps(log, summary)
    log.say("")
    for part, style in (("alarm", "bold red"), ("model", "bold"), ("stakes", ""), ("next", "")):
        if verdict[part]:
            log.say(verdict[part], style)
    show_ending(log, summary, folder / "report.html")


def show_ending(log: RunLog, summary: Mapping[str, Any], path: Path) -> None:
    for failure in failures(summary):
        log.say(f"{failure.rstrip('.')}. See run.log.", "red")
    log.sum_up_warnings()
    log.say(f"Results, after {log.seconds:.0f} s: {_from_here(path)}")


def _show_next_steps(log: RunLog, summary: Mapping[str, Any]) -> None:
    if steps := summary.get("next_steps"):
        log.say("What to try next:", "bold")
        for step in steps:
            log.say(f"- {step['text']}")


def _from_here(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _some(log: RunLog, lines: Sequence[str]) -> None:
    for line in lines[:MOST_LINES]:
        log.say(line, "dim")
    for line in lines[MOST_LINES:]:
        log.write(line)
    if len(lines) > MOST_LINES:
        log.say(f"{len(lines) - MOST_LINES:,} more such lines are in run.log.", "dim")


def _leaderboard(models: Sequence[ModelEvaluation], recommended: str | None) -> Table:
    shown = models[0].case.setup.leading_metrics
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0))
    table.add_column("Model", no_wrap=True)
    if models[0].cv_score is not None:
        table.add_column("CV score", justify="right")
    for metric in shown:
        table.add_column(Text(printable(f"{capitalised(metric_title(metric.name))} (95%)")), overflow="fold")
    for model in models:
        cells = [short(model.name, 24).lstrip("\u200b")]
        if models[0].cv_score is not None:
            cells.append(number(model.cv_score, 4))
        if (found := model.table("metrics")) is not None:
            rows = found.set_index("metric").loc[[metric.name for metric in shown]]
            cells += [f"{number(row.value)} ({interval(row.low, row.high)})" for row in rows.itertuples()]
        table.add_row(*(Text(printable(cell)) for cell in cells), style="bold" if model.name == recommended else "")
    return table
