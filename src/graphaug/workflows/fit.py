"""From a graph with some labels to predictions and an estimate of their quality."""

import dataclasses
import math
import os
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphaug.core.graph import Graph
from graphaug.core.method import Method
from graphaug.core.pyg import as_graph
from graphaug.errors import GraphaugError, unknown
from graphaug.models.own_model import OwnModel
from graphaug.recipes.blend import Blend, load_blend
from graphaug.recipes.recipe import Recipe, load_recipe
from graphaug.search import auto
from graphaug.search.budget import DEFAULT_SECONDS
from graphaug.search.candidates import AUTO
from graphaug.search.problem import Problem
from graphaug.tasks.estimates import HeldOut
from graphaug.tasks.goal import Goal
from graphaug.tasks.node import with_class_labels
from graphaug.tasks.positive_only import with_stand_ins
from graphaug.tasks.splits import Split
from graphaug.workflows.fixed import fit_fixed
from graphaug.workflows.machine import checked_device, cores, threads_for
from graphaug.workflows.progress import announce, progress_bars, steps_on
from graphaug.workflows.report.evidence import Evidence
from graphaug.workflows.run import Run
from graphaug.workflows.summary import scores

RecipeSource = Recipe | Blend | str | os.PathLike[str]
CHANGEABLE_RECIPE = "gcn"  # the default for `methods`, `settings` and `model` to change
TASKS = ("node",)


def fit(
    graph: Any,
    recipe: RecipeSource | None = None,
    *,
    methods: Sequence[Method | str] | Method | str = (),
    settings: Mapping[str, Any] | None = None,
    model: OwnModel | None = None,
    task: str = "node",
    metric: str | None = None,
    costs: Mapping[Any, float] | None = None,
    shares: Mapping[Any, float] | None = None,
    positive: Any = None,
    budget: float | None = None,
    augment: bool = True,
    inductive: bool = False,
    estimate: bool = True,
    seed: int = 0,
    jobs: int | None = None,
    device: str = "cpu",
    progress: bool = True,
    started: float | None = None,
) -> Run:
    """Learn from the labelled nodes of a `Graph` or PyG `Data`, and predict every node.

    Args:
        recipe: "auto", a built-in name, a TOML file or a `Recipe`. The default is "auto", or "gcn" if you give
            `methods`, `settings` or `model`.
        methods: more methods for the recipe, as objects or as text such as "drop-edges:p=0.2".
        settings: changes to the recipe, such as {"hidden": 128, "drop-edges.p": 0.1}.
        model: your own PyG model in place of the backbone, or a function from the numbers of features and classes
            to one. A model is copied, never trained in place.
        metric: by default "macro-f1", or "cost" if you give `costs`.
        costs: what missing a class costs, as {"fraud": 20}, or one mistake, as {(true, predicted): 5}. Others cost 1.
        shares: the classes' shares among the unlabelled nodes, if you know some, as {"fraud": 0.02}.
        positive: the class that a ranking metric is for; by default the rarer of two.
        budget: seconds for "auto"; by default 60, and more on a large graph.
        augment: False makes "auto" search without augmentation.
        inductive: keep validation and test nodes out of the training graph.
        estimate: False skips a named recipe's extra trainings that only serve the estimate.
        jobs: the most CPU cores.
        started: the `time.monotonic()` from which the budget counts; by default now.
    """
    begun = time.monotonic()
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    if not 0 <= seed < 2**63:
        raise GraphaugError(f"the seed must be from 0 to 2^63 - 1, not {seed}")
    blend = chosen_recipe(recipe, methods, settings, model, budget, augment)
    graph = with_class_labels(as_graph(graph).to("cpu"))
    if graph.weight is not None and not (
        graph.weight.dim() == 1 and ((graph.weight >= 0) & graph.weight.isfinite()).all()
    ):
        raise GraphaugError("each edge's weight must be one finite number that is not negative")
    labelled, finals, is_positive_only = _trainable(graph, seed)
    counts = np.bincount(labelled.y.numpy()[finals[0].train], minlength=labelled.num_classes)
    positive = labelled.meta["classes"][1] if is_positive_only and positive is None else positive
    goal = Goal.of(labelled.meta["classes"], counts, metric, costs, shares, positive)
    problem = Problem(labelled, goal, finals, inductive, seed, checked_device(device), is_positive_only)

    with threads_for(graph, jobs):
        if blend is None:
            search = auto.Search(problem, budget, cores(jobs), augment)
            if progress and budget is None and search.budget.seconds > DEFAULT_SECONDS:
                announce(f"for a graph of this size the budget is {search.budget.seconds:,.0f} s; --budget changes it")
        elif progress and budget is not None:
            announce("only auto keeps to a budget; a named recipe runs to its end")
        with progress_bars(progress) as bar:
            if blend is None:
                solution = search.run(begun if started is None else started, steps_on(bar))
            elif blend.weights is None and (costs or shares or is_positive_only):
                solution = auto.tuned_alone(problem, blend.members[0], steps_on(bar))
            else:
                blend.check(labelled.meta["classes"])
                solution = fit_fixed(problem, blend, estimate, bar)
    return _run(graph, problem, solution, begun)


def chosen_recipe(
    recipe: RecipeSource | None,
    methods: Sequence[Method | str] | Method | str,
    settings: Mapping[str, Any] | None,
    model: OwnModel | None,
    budget: float | None,
    augment: bool,
) -> Blend | None:
    """What `fit` will train, or None for the search. It needs no graph, so a mistake shows before any file is read."""
    is_changed = bool(methods or settings) or model is not None
    if recipe is None:
        recipe = CHANGEABLE_RECIPE if is_changed else AUTO
    if isinstance(recipe, str) and recipe.lower() == AUTO:
        if is_changed:
            raise GraphaugError("auto chooses its own methods and settings; to change those, name another recipe")
        if budget is not None and not 0 < budget < math.inf:
            raise GraphaugError(f"the budget must be a number of seconds above 0, not {budget}")
        return None
    if not augment:
        raise GraphaugError("only auto can search without augmentation; a named recipe runs as it is written")
    if not is_changed:
        return load_blend(recipe)
    if isinstance(recipe, Blend):
        raise GraphaugError("a blend of several recipes can be fitted only as it is")
    changed = load_recipe(recipe).with_methods(methods).with_settings(settings or {})
    return load_blend(dataclasses.replace(changed, own_model=model))


def _trainable(graph: Graph, seed: int) -> tuple[Graph, list[Split], bool]:
    """The graph with two classes or more, the splits for its final models, and whether it had only one class."""
    labels, given = graph.y.numpy(), Split.of(graph)
    present = np.unique(labels[given.train])
    if not len(present):
        raise GraphaugError("no training node has a label; at least two classes need one each")
    if len(present) > 1:
        return graph, [given], False
    if len(np.unique(labels[labels >= 0])) > 1:
        only = graph.meta["classes"][present[0]]
        raise GraphaugError(f"every training label is {only!r}; at least two classes are needed")
    return *with_stand_ins(graph, given, seed), True


def _run(graph: Graph, problem: Problem, solution: auto.Solution, begun: float) -> Run:
    blend, test, labels = solution.blend, problem.given.test, problem.labels
    probabilities = blend.probabilities([each.logits for each in solution.fitted])
    choices = blend.decision.choices(probabilities)
    held = HeldOut(test, labels[test], probabilities[test], choices[test]) if len(test) else solution.held_out
    leader = solution.fitted[0]
    summary = {
        "recipe": blend.name,
        "task": "node",
        "metric": problem.judged_by.metric,
        **scores(problem, solution, held),
        "validation": leader.model.result.score,
        "epoch": leader.model.result.epoch,
        "seed": problem.seed,
        "inductive": problem.inductive,
        "nodes": graph.num_nodes,
        "edges": graph.num_edges,
        "labels": {part: len(rows) for part, rows in vars(solution.used or problem.given).items()},
        **({"search": solution.search} if solution.search else {}),
        "seconds": round(time.monotonic() - begun, 3),
    }
    shown = problem.graph
    if problem.is_positive_only:  # the stand-ins are not the user's labels
        shown = shown.with_nodes(y=shown.y.where(shown.y == 1, -1))
        held = held and held.among(held.nodes[held.labels == 1])
    held = held or HeldOut(test, labels[test], probabilities[test], choices[test])
    evidence = Evidence(shown, probabilities, choices, leader.embedding, held.nodes, held.probabilities, held.choices)
    return Run.of([each.model for each in solution.fitted], blend, summary, evidence)
