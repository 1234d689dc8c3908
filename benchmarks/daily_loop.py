"""A rerun after adding a metric, beside the first run; and the commands' start, beside importing scikit-learn."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from modeling.project.folder import start_project

from .harness import report, run_python, train_arguments

ADDED = {
    "a numpy lambda": '("1_prob", lambda actual, p: abs(actual - p).mean(), "mean_error")',
    "a lambda around scikit-learn": '("predicted_class", lambda a, p: metrics.fbeta_score(a, p, beta=2), "f2")',
}


def reruns(rounds: int) -> None:
    shares: dict[str, list[float]] = {label: [] for label in ADDED}
    for _ in range(rounds):
        with TemporaryDirectory() as scratch:
            start_project(Path(scratch))
            config = Path(scratch, "modeling", "config.py")
            shipped = config.read_text(encoding="utf-8")
            first = run_python(train_arguments("bank"), Path(scratch)).seconds
            for label, entry in ADDED.items():
                config.write_text(f"{shipped}MODEL_EVALUATION_LIST.append({entry})\n", encoding="utf-8")
                shares[label].append(run_python(train_arguments("bank"), Path(scratch)).seconds / first)
        print(f"  first run: {first:.1f} s", flush=True)
    for label, values in shares.items():
        report(f"rerun after adding {label}, share of the first run", values, "at most 0.25")


def starts() -> None:
    for label, arguments, code in (("--help", ["--help"], 0), ("a settings error", ["--set", "split.fold=3"], 2)):
        shares = [
            run_python(["train.py", *arguments], expect=code).seconds / run_python(["-c", "import sklearn"]).seconds
            for _ in range(5)
        ]
        report(f"{label}, share of the time to import scikit-learn", shares, "under 1")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    starts()
    reruns(parser.parse_args().rounds)
