"""summary.json: the estimate, each class's part in it, and what the user should know."""

import dataclasses
from typing import Any

import numpy as np

from graphaug.search.auto import Solution
from graphaug.search.problem import Problem
from graphaug.tasks import estimates, metrics
from graphaug.tasks.estimates import HeldOut, Population
from graphaug.tasks.splits import has_added_labels

NO_HONEST_ESTIMATE = (
    "added nodes give away the labels that they were made from, so no label can score the model; "
    "for an estimate, fit the original graph and name the transform with --with"
)
NOT_A_FAIR_SAMPLE = (
    "the labels do not look like a random sample, so the class shares were estimated from the unlabelled nodes; "
    "if you know them, give --shares"
)


def scores(problem: Problem, solution: Solution, held: HeldOut | None) -> dict[str, Any]:
    """`held` are the test labels if there are any, or else the solution's own."""
    graph, given, goal = problem.graph, problem.given, problem.judged_by
    population = Population(len(given.test), goal.shares) if len(given.test) else solution.population
    shares = [None] * graph.num_classes if solution.shares is None else solution.shares.tolist()
    blank = {"held_out_labels": 0, "precision": None, "recall": None, "f1": None}
    per_class = [
        {"class": name, "training_labels": int(count), "share": share} | blank
        for name, count, share in zip(graph.meta["classes"], problem.counts(given.train), shares, strict=True)
    ]
    notes, estimate = [*graph.meta.get("notes", ()), *solution.notes], None
    if held is not None:
        weights = population.weights(held.labels, np.ones(len(held.labels)))
        counts, sizes = (
            metrics.Counts.of(held.labels, held.choices, len(per_class), weights),
            problem.counts(held.nodes),
        )
        for position in np.flatnonzero(sizes):
            measures = {name: float(getattr(counts, name)[position]) for name in ("precision", "recall", "f1")}
            per_class[position].update(held_out_labels=int(sizes[position]), **measures)
        if len(given.test) or np.count_nonzero(sizes) > 1:
            estimate = dataclasses.asdict(estimates.estimate(goal, held, population))
        if unscored := [repr(row["class"]) for row in per_class if not row["held_out_labels"]]:
            notes.append(
                f"cannot evaluate {_some(unscored)}: no label could be held out, so the estimate leaves it out"
            )
    elif has_added_labels(graph):
        notes.append(NO_HONEST_ESTIMATE)
    if untrained := [repr(row["class"]) for row in per_class if not row["training_labels"]]:
        notes.append(f"cannot learn {_some(untrained)}: no training label")
    if np.isfinite(solution.population.certainty):
        notes.append(NOT_A_FAIR_SAMPLE)
    source = f"{len(given.test):,} test labels" if len(given.test) else solution.estimated_from
    return {
        "estimate": estimate,
        "estimated_from": source if estimate else None,
        "test": estimate if len(given.test) else None,
        "calibrated": solution.blend.weights is not None,
        "classes": per_class,
        "notes": notes,
    }


def _some(names: list[str]) -> str:
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return f"class{'es' if len(names) > 1 else ''} {', '.join(names[:5])}{more}"
