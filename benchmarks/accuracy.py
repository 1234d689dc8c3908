"""The recommended model's test log loss and the working loop's times, beside AutoGluon and untuned CatBoost.

Every side gets the same 70/30 split and all the cores. The peers need an environment of their own:
    python -m venv DIR && DIR/bin/pip install "autogluon.tabular[lightgbm,catboost,xgboost]"
"""

import argparse
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from modeling.project.folder import start_project

from .harness import ROOT, run_python
from .peers import TARGET
from .public_tables import JUDGING, TUNING

LISTS = {"tuning": TUNING, "judging": JUDGING}
EVERY_TABLE = TUNING | JUDGING
SIDES = ["omnibus", "autogluon", "catboost"]
VERDICT, WHOLE, QUICK, PAYOFF, METRIC = "to the verdict", "whole command", "quick", "new payoff", "new metric"
NEW_PAYOFF = "{true_positive: 41, false_positive: -9}"
NEW_METRIC = '("predicted_class", metrics.matthews_corrcoef, "matthews")'


@dataclass(frozen=True)
class Score:
    table: str
    seed: int
    side: str
    log_loss: float
    seconds: float
    model: str = ""
    phases: dict[str, float] = field(default_factory=dict)
    loop: dict[str, float] = field(default_factory=dict)


def measure(name: str, seed: int, side: str, options: argparse.Namespace) -> Score:
    table = EVERY_TABLE[name].load()
    train, test = train_test_split(table, test_size=0.3, stratify=table[TARGET], random_state=seed)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        train.to_csv(folder / "train.csv", index=False)
        test.to_csv(folder / "test.csv", index=False)
        if side != "omnibus":
            arguments = [ROOT / "benchmarks" / "peers.py", side, folder, options.limit]
            run_python(arguments, folder, python=options.peer_python)
            found = json.loads((folder / f"{side}.json").read_text(encoding="utf-8"))
            return Score(name, seed, side, log_loss(test[TARGET], found["scores"]), found["seconds"])
        start_project(folder)
        (folder / "config" / "settings.yaml").unlink()
        settings = ["--set", "split.test_path=test.csv", "--set", f"seed={seed}"]
        settings += ["--set", remedy] if (remedy := EVERY_TABLE[name].remedy) else []
        train = ["-m", "modeling", "train", "train.csv", "--target", TARGET, *settings]
        cold = run_python([*train, "--output", "run"], folder, awaited=folder / "run" / "report.html")
        summary = json.loads((folder / "run" / "summary.json").read_text(encoding="utf-8"))
        model = summary["recommended"]
        scores = pd.read_csv(folder / "run" / model / "predictions.csv")["1_prob"]
        loop = {VERDICT: cold.seconds_to_file, **time_the_loop(train, folder)} if options.loop else {}
        return Score(name, seed, side, log_loss(test[TARGET], scores), cold.seconds, model, summary["timings"], loop)


def time_the_loop(train: list[str], project: Path) -> dict[str, float]:
    """The seconds of a rerun after each of two edits, and of a quick run with nothing cached."""
    seconds = {PAYOFF: run_python([*train, "--set", f"decision.payoff={NEW_PAYOFF}"], project).seconds}
    with (project / "modeling" / "config.py").open("a", encoding="utf-8") as config:
        print(f"MODEL_EVALUATION_LIST.append({NEW_METRIC})", file=config)
    seconds[METRIC] = run_python(train, project).seconds
    return seconds | {QUICK: run_python([*train, "--quick", "--fresh"], project).seconds}


def summarise(scores: list[Score]) -> None:
    means = pd.DataFrame(scores).pivot_table(["log_loss", "seconds"], ["table", "seed"], "side").dropna()
    means = means.groupby("table").mean()
    print(means.round(4).to_string())
    losses, seconds = means["log_loss"], means["seconds"]
    if "autogluon" not in losses:
        return
    for side in losses.columns.drop("autogluon"):
        above = 100 * (losses[side] / losses["autogluon"] - 1)
        by_kind = above.groupby(lambda name: EVERY_TABLE[name].kind).agg(["count", "mean", "max"])
        print(f"{side}: log loss beside AutoGluon's, in %; lower on {(above < 0).sum()} of {len(above)}")
        print(above.round(2).to_string(), by_kind.round(2).to_string(), sep="\n")
    if any(score.loop for score in scores):
        loop = pd.DataFrame({"table": score.table, **score.loop} for score in scores if score.loop)
        loop = loop.groupby("table").mean().assign(**{WHOLE: seconds["omnibus"]})
        beside_peer = loop[[VERDICT, WHOLE, QUICK]].div(seconds["autogluon"], axis=0)
        shares = beside_peer.join(loop[[PAYOFF, METRIC]].div(loop[WHOLE], axis=0))
        print("As a share of AutoGluon's fit or, for the reruns, of the whole command:")
        print(pd.concat([shares, shares.agg(["median", "min", "max"])]).round(2).to_string())
        phases = pd.DataFrame({"table": score.table, **score.phases} for score in scores if score.phases)
        print("Each phase, as a share of AutoGluon's fit:")
        print(phases.groupby("table").mean().div(seconds["autogluon"], axis=0).round(2).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--list", default="tuning", choices=LISTS)
    parser.add_argument("--tables", nargs="+", choices=EVERY_TABLE, help="only these, in the place of a list")
    parser.add_argument("--loop", action="store_true", help="also time a quick run and two reruns")
    parser.add_argument("--seeds", type=int, default=1, help="how many splits of each table")
    parser.add_argument("--sides", nargs="+", default=SIDES, choices=SIDES)
    parser.add_argument("--peer-python", type=Path, help="the Python of AutoGluon's environment")
    parser.add_argument("--limit", type=int, default=60, help="AutoGluon's seconds")
    parser.add_argument("--record", type=Path, help="a file that gathers the scores, so sides can be run apart")
    options = parser.parse_args()
    if options.sides != ["omnibus"] and not options.peer_python:
        parser.error("the peers need --peer-python")
    recorded = options.record.read_text(encoding="utf-8") if options.record and options.record.exists() else ""
    earlier = [Score(**json.loads(line)) for line in recorded.splitlines()]
    scores = {(score.table, score.seed, score.side): score for score in earlier}
    for seed in range(options.seeds):
        for name in options.tables or LISTS[options.list]:
            for side in options.sides:
                score = scores[name, seed, side] = measure(name, seed, side, options)
                print(f"{name}, seed {seed}, {side}: {score.log_loss:.4f} in {score.seconds:.1f} s", end=" ")
                print(score.model, flush=True)
                if options.record:
                    with options.record.open("a", encoding="utf-8") as record:
                        print(json.dumps(asdict(score)), file=record)
    summarise(list(scores.values()))


if __name__ == "__main__":
    main()
