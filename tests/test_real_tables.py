"""The public tables train as they were published, on the shipped config."""

import pandas as pd
import pytest

from tests.processes import omnibus
from tests.support import read_summary, shared_file


@pytest.mark.parametrize(
    ("file", "target", "rows", "excluded", "auc"),
    [
        ("telco_churn.csv", "Churn", 7043, ["customerID"], 0.81),
        ("iranian_churn.csv", "Churn", 3150, [], 0.95),
        ("bank_marketing.csv", "y", 45_211, [], 0.9),
        ("credit_default.csv", "default payment next month", 30_000, ["ID"], 0.75),
    ],
)
def test_a_table_trains_with_only_its_target(tmp_path, file, target, rows, excluded, auc):
    done = omnibus("train", shared_file("data", file), "--target", target, "--output", "run", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    run, summary = tmp_path / "run", read_summary(tmp_path / "run")
    assert (summary["data"]["rows"], list(summary["data"]["excluded"])) == (rows, excluded)
    assert len(list(run.glob("*/model.joblib"))) == 9
    assert pd.read_csv(run / "leaderboard.csv")["roc_auc"].max() > auc
    assert (run / "report.html").stat().st_size < 2_000_000
    if file.startswith("telco"):
        assert list(pd.read_csv(run / "columns.csv").set_index("column").loc["TotalCharges", ["type", "missing"]]) == [
            "number",
            11,
        ]
