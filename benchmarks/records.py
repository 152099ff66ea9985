"""`auto` on the protocols of the published records: the public split, and that split at step imbalance 10.

python -m benchmarks.records [DATASET ...]
"""

import statistics
import sys

import graphaug as ga
from benchmarks.common import hardware, markdown_table

SEEDS = range(5)
BUDGET = 180
PROTOCOLS = {"Public split": ("accuracy", None), "Imbalance 10": ("balanced-accuracy", 10)}


def cell(name: str, metric: str, imbalance: int | None) -> str:
    graph, runs = ga.load_dataset(name), []
    for seed in SEEDS:
        drawn = graph if imbalance is None else ga.step_imbalance(graph, imbalance, seed)
        runs.append(ga.fit(drawn, "auto", metric=metric, budget=BUDGET, seed=seed, progress=False).summary)
    scores, seconds = [100 * run["test"]["value"] for run in runs], max(run["seconds"] for run in runs)
    text = f"{statistics.mean(scores):.1f} ± {statistics.stdev(scores):.1f} ({seconds:.0f} s)"
    print(name, metric, text, file=sys.stderr, flush=True)
    return text


def main() -> None:
    names = sys.argv[1:] or ["cora", "citeseer", "pubmed"]
    rows = [
        [f"{title}, {metric}", *(cell(name, metric, imbalance) for name in names)]
        for title, (metric, imbalance) in PROTOCOLS.items()
    ]
    print(markdown_table(["", *names], rows), hardware(), sep="\n\n")


if __name__ == "__main__":
    main()
