"""Simulated customers. No row describes a real person. `python data/simulate.py` writes example_churn.csv."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit


def simulate_customers(
    rows: int = 10_000, seed: int = 0, *, with_truth: bool = False, extra_columns: int = 0
) -> pd.DataFrame:
    """Draw customers, of whom about 8.6% churn. The true probabilities reach an AUC of about 0.8.

    `with_truth` adds them as `true_probability`. `extra_columns` adds columns that say nothing of churn.
    """
    rng = np.random.default_rng(seed)
    tenure_days = rng.integers(20, 1800, rows)
    plan = rng.choice(["Basic", "Plus", "Premium"], rows, p=[0.5, 0.35, 0.15])
    contract = rng.choice(["Monthly", "One year", "Two years"], rows, p=[0.55, 0.3, 0.15])
    channel = rng.choice(["Search", "Referral", "Social", "Partner"], rows, p=[0.4, 0.25, 0.2, 0.15])
    activity = rng.poisson(rng.gamma(3, 3, rows))
    tickets = rng.poisson(0.8, rows)
    age = np.clip(rng.normal(42, 13, rows), 18, 85).round()
    satisfaction = np.clip(rng.normal(7.2, 1.7, rows) - 0.4 * tickets, 1, 10).round()
    spend = np.select([plan == "Basic", plan == "Plus"], [12, 25], 45) * rng.lognormal(0, 0.2, rows)
    monthly = contract == "Monthly"
    truth = expit(
        -4.34
        + 2.8 * np.exp(-activity / 3.5)
        + 0.8 * monthly
        + 1.4 * (monthly & (tenure_days < 240))
        + 1.35 * ((tickets >= 2) & (plan != "Basic"))
        - 0.34 * (satisfaction - 7)
        + 0.0012 * (age - 45) ** 2
        + 0.35 * (channel == "Social")
        - 0.4 * (channel == "Referral")
    )
    churned = rng.random(rows) < truth
    customers = pd.DataFrame(
        {
            "customer_id": [f"SIM-{number:06d}" for number in range(1, rows + 1)],
            "signup_date": np.datetime64("2025-12-31") - tenure_days.astype("timedelta64[D]"),
            "plan": plan,
            "contract": contract,
            "region": rng.choice(["North", "South", "East", "West"], rows),
            "channel": pd.Series(channel).mask(rng.random(rows) < 0.03),
            "age": pd.Series(age, dtype="Int64").mask(rng.random(rows) < 0.04),
            "activity": activity,
            "support_tickets": tickets,
            "satisfaction": pd.Series(satisfaction, dtype="Int64").mask(rng.random(rows) < 0.1),
            "monthly_spend": spend.round(2),
            "customer_value": (spend * rng.uniform(4, 12, rows)).round(2),
            **{f"extra_{number}": rng.normal(size=rows).round(2) for number in range(extra_columns)},
            "churn": np.where(churned, "yes", "no"),
        }
    )
    return customers.assign(true_probability=truth) if with_truth else customers


def simulate_snapshots(
    customers: int = 2000, months: int = 36, horizon: int = 6, seed: int = 0, *, with_truth: bool = False
) -> pd.DataFrame:
    """Draw a panel: a row for each customer on the first of each month from January 2022, until they leave.

    `churn` says whether they leave within `horizon` months, so it takes that long to be known, and one departure
    marks several rows. A newcomer replaces each who leaves. Every label is given as it will finally be.
    `with_truth` adds each row's `true_probability`.
    """
    rng = np.random.default_rng(seed)
    people = simulate_customers(customers * 4, seed, with_truth=True).drop(columns=["signup_date", "churn"])
    # A customer leaves with the same chance in every month, so the months that they stay are geometric.
    monthly_risk = 1 - (1 - people["true_probability"].to_numpy()) ** (1 / horizon)
    stays = rng.geometric(monthly_risk)
    joins, newcomer = np.zeros(len(people), dtype=int), customers
    for month in range(1, months):
        leavers = min(int((joins + stays == month)[:newcomer].sum()), len(people) - newcomer)
        joins[newcomer : newcomer + leavers] = month
        newcomer += leavers
    leaves = (joins + stays)[:newcomer]
    calendar = np.arange(months)[:, None]
    month_of, person = np.nonzero((calendar >= joins[:newcomer]) & (calendar < leaves))
    panel = people.iloc[person].reset_index(drop=True)
    panel.insert(1, "month", (np.datetime64("2022-01") + month_of.astype("timedelta64[M]")).astype("datetime64[D]"))
    panel["churn"] = np.where(leaves[person] - month_of <= horizon, "yes", "no")
    return panel if with_truth else panel.drop(columns="true_probability")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--panel", action="store_true", help="Write monthly snapshots to example_panel.csv instead.")
    is_panel = parser.parse_args().panel
    table = simulate_snapshots() if is_panel else simulate_customers()
    path = Path(__file__).with_name("example_panel.csv" if is_panel else "example_churn.csv")
    table.to_csv(path, index=False, lineterminator="\n")
