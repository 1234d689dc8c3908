"""A run of some size, and batches in which one thing has changed."""

import shlex

import numpy as np
import pandas as pd
from scipy.special import expit
from typer.testing import CliRunner

import modeling
from modeling.cli import app
from tests.support import clean_table, only


def chances(table, level=0.0, usage=-1.0):
    return expit(
        -1.5 + level + usage * table["usage"] + 0.8 * table["calls"] + 0.7 * (table["plan"] == "Month-to-month")
    )


def with_churn(table, chance, seed=0):
    return table.assign(churn=np.where(np.random.default_rng([seed, 7]).random(len(table)) < chance, "yes", "no"))


def batch(rows=4000, seed=1, **change):
    table = clean_table(rows, seed)
    return with_churn(table, chances(table, **change), seed)


def panel(months, customers=600, year=2024):
    ids = clean_table(customers)["customer_id"]
    tables = [
        batch(customers, year + month).assign(customer_id=ids, month=f"{year}-{month:02d}-01") for month in months
    ]
    return pd.concat(tables, ignore_index=True)


def check(run, table, more=None, **options):
    """Every check must give one answer: in its first sentence, its table of changes and its command."""
    later = modeling.evaluate_run(run.folder, table, settings=only() | (more or {}), **options)
    summary, page = later.summary, (later.folder / "report.html").read_text(encoding="utf-8")
    advice = summary["verdict"]["advice"]
    worse = {
        row["measure"] for row in summary["changes"] if row["model"] == run.recommended and row["direction"] == "worse"
    }
    assert later.verdict.startswith(advice["headline"]) and later.verdict.endswith(advice["command"])
    assert "the top" not in later.verdict and "No parameter was searched" not in page and "rate of –" not in page
    assert page.rindex('class="command"') > page.rindex("<h2>")
    if summary["advice"] == "keep":
        assert not worse and summary["trust"]["level"] != "doubted"
    if summary["advice"] == "recalibrate":
        assert worse and "roc_auc" not in worse and "none of" not in summary["verdict"]["changes"]
    return later


def follow(later):
    """Run the command that a check ends in, and give the folder that it writes."""
    words = shlex.split(later.summary["verdict"]["advice"]["command"])[1:]
    done = CliRunner().invoke(app, [*words, "--jobs", "1", "--set", "isolate=false"])
    assert done.exit_code == 0, done.output
    return modeling.load_run(words[words.index("--output") + 1])
