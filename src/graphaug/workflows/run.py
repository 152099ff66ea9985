"""The result of `fit`: predictions, scores and a model, in memory or in a folder."""

import dataclasses
import functools
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import Tensor

from graphaug.core.graph import UNLABELLED, Graph
from graphaug.core.pyg import as_graph
from graphaug.errors import GraphaugError
from graphaug.io.atomic import new_folder
from graphaug.models.own_model import OwnModel
from graphaug.recipes.blend import Blend, load_blend
from graphaug.recipes.recipe import Recipe
from graphaug.tasks.estimates import Estimate
from graphaug.tasks.node import for_methods
from graphaug.training.model import Model, named_under
from graphaug.workflows.machine import checked_device, threads_for
from graphaug.workflows.report import advice
from graphaug.workflows.report.evidence import Evidence

if TYPE_CHECKING:  # Polars is imported when a table is first wanted
    import polars as pl

    from graphaug.io.encoding import Encoding

FORMAT_VERSION = 2
ADVISED = 20


@dataclasses.dataclass(repr=False)
class Run:
    models: list[Model]  # in the order of the blend's members
    blend: Blend
    summary: dict[str, Any]
    classes: list[Any]
    num_features: int
    encoding: "Encoding | None"
    ids: np.ndarray
    probabilities: np.ndarray  # [nodes, classes], for the graph that was fitted
    reported: Evidence | str | None  # what the report is made from, or a saved run's page

    @classmethod
    def of(cls, models: list[Model], blend: Blend, summary: dict[str, Any], evidence: Evidence) -> "Run":
        graph = evidence.graph
        described = (graph.meta["classes"], graph.num_features, graph.meta.get("encoding"), _ids(graph))
        summary["label_next"] = advice.worth_labelling(evidence, ADVISED, summary["seed"])
        summary["doubtful_labels"] = advice.doubtful_labels(evidence, ADVISED)
        return cls(models, blend, summary, *described, evidence.probabilities, evidence)

    @property
    def recipe(self) -> Recipe | Blend:
        """What `fit` takes to train this run again."""
        return self.blend.members[0] if self.blend.weights is None else self.blend

    @property
    def model(self) -> Model:
        """The model, or the one with the most say in a blend."""
        return self.models[0]

    @functools.cached_property
    def report(self) -> str | None:
        """The text of report.html. A run of format 1 has none."""
        if not isinstance(self.reported, Evidence):
            return self.reported
        from graphaug.workflows.report.page import render

        return render(self.summary, self.reported)

    def __repr__(self) -> str:
        return f"Run(recipe={self.recipe.name!r}, {self.summary['metric']}={self.estimate})"

    @property
    def estimate(self) -> Estimate | None:
        """The expected score on unlabelled nodes, or None if the labels allow no estimate."""
        return self.summary["estimate"] and Estimate(**self.summary["estimate"])

    @property
    def test(self) -> Estimate | None:
        return self.summary["test"] and Estimate(**self.summary["test"])

    @property
    def predictions(self) -> "pl.DataFrame":
        """One row per node: `id`, `prediction`, `confidence` and `probability_<class>`."""
        return self._table(self.ids, self.probabilities)

    def predict(self, graph: Any, *, device: str = "cpu", jobs: int | None = None) -> "pl.DataFrame":
        """Predictions for any `Graph` or `Data` with the same features: new nodes, new edges or both."""
        graph = as_graph(graph)
        if self.encoding is not None and graph.meta.get("encoding") not in (None, self.encoding):
            from graphaug.io.read import reencode

            graph = reencode(graph, self.encoding)
        elif self.encoding is None and "encoding" in graph.meta and graph.meta["encoding"].columns:
            column = graph.meta["encoding"].columns[0].name
            raise GraphaugError(
                f"the model was fitted on a feature matrix, and cannot use a table's columns such as {column!r}; "
                "give the matrix with --features, and only ids in the node table"
            )
        by_position = not self.num_features and "id" not in graph.node
        if by_position and not np.array_equal(self.ids, np.arange(graph.num_nodes)[: len(self.ids)]):
            raise GraphaugError("without features, the model knows nodes by their `id`; give one to both graphs")
        if graph.num_features != self.num_features:
            raise GraphaugError(f"the graph has {graph.num_features} features, but the model needs {self.num_features}")
        unlabelled = torch.full((graph.num_nodes,), UNLABELLED)
        placed = for_methods(graph).with_nodes(y=unlabelled).with_meta(classes=self.classes).to(checked_device(device))
        with threads_for(graph, jobs):
            logits = [model.output(placed).logits.float().cpu().numpy() for model in self.models]
        return self._table(_ids(graph), self.blend.probabilities(logits))

    def _table(self, ids: np.ndarray, probabilities: np.ndarray) -> "pl.DataFrame":
        import polars as pl

        columns = {f"probability_{name}": probabilities[:, position] for position, name in enumerate(self.classes)}
        choices = self.blend.decision.choices(probabilities)
        leading = {
            "id": pl.Series(ids.tolist(), strict=False),
            "prediction": pl.Series(self.classes, strict=False).gather(choices),
            "confidence": probabilities[np.arange(len(choices)), choices],
        }
        return pl.DataFrame(leading | columns)

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the predictions, the summary, the report, the recipe and the model; all of them, or nothing."""
        from graphaug.io.write import write_table

        descriptions, states = zip(*(model.export() for model in self.models), strict=True)
        tensors = {f"{i}.{name}": tensor for i, state in enumerate(states) for name, tensor in state.items()}
        stored = {
            "format_version": FORMAT_VERSION,
            "classes": self.classes,
            "num_features": self.num_features,
            "models": descriptions,
            "encoding": self.encoding and self.encoding.to_json(),
            "ids": self.ids.tolist(),
        }
        with new_folder(folder, overwrite) as draft:
            write_table(self.predictions, draft / "predictions.csv")
            (draft / "summary.json").write_text(json.dumps(self.summary, indent=2, default=str) + "\n")
            (draft / "recipe.toml").write_text(self.blend.to_toml(), encoding="utf-8")
            if self.report is not None:
                (draft / "report.html").write_text(self.report, encoding="utf-8")
            (draft / "model.json").write_text(json.dumps(stored, default=str) + "\n")
            tensors["probabilities"] = torch.from_numpy(self.probabilities)
            (draft / "model.safetensors").write_bytes(safetensors.torch.save(tensors))


def load(folder: str | os.PathLike[str], *, model: OwnModel | None = None) -> Run:
    """Open a saved run. Nothing in it is executed. A run with your own model needs that `model` again."""
    from graphaug.io.encoding import Encoding

    path = Path(folder).expanduser()
    if not (path / "model.json").is_file():
        raise GraphaugError(f"{folder} is not a saved run: it has no model.json")
    try:
        stored = json.loads((path / "model.json").read_bytes())
        if (version := stored["format_version"]) not in range(1, FORMAT_VERSION + 1):
            raise GraphaugError(f"{folder} has format {version}, and this graphaug reads {FORMAT_VERSION}; upgrade it")
        tensors = safetensors.torch.load((path / "model.safetensors").read_bytes())
        # Format 1 held one model, whose tensors had no prefix.
        described = {"": stored["model"]} if version == 1 else {f"{i}.": m for i, m in enumerate(stored["models"])}
        blend, page = load_blend(path / "recipe.toml"), path / "report.html"
        blend.check(stored["classes"])
        if len(described) % len(blend.members) or (blend.weights is None and len(described) != 1):
            raise GraphaugError(f"cannot open the run in {folder}: its recipe.toml does not match its models")
        return Run(
            [Model.restore(each, named_under(prefix, tensors), model) for prefix, each in described.items()],
            blend,
            json.loads((path / "summary.json").read_bytes()),
            stored["classes"],
            stored["num_features"],
            stored["encoding"] and Encoding.from_json(stored["encoding"]),
            np.fromiter(stored["ids"], dtype=object),
            tensors["probabilities"].numpy(),
            page.read_text(encoding="utf-8") if version > 1 and page.is_file() else None,
        )
    except GraphaugError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
        raise GraphaugError(f"cannot open the run in {folder}: {' '.join(str(error).split())[:200]}") from error


def predict(
    run: Run | str | os.PathLike[str], graph: Any = None, *, device: str = "cpu", **files: Any
) -> "pl.DataFrame":
    """Predictions of a run or its folder, for a graph or for `nodes=`, `edges=` and the other arguments of `read`."""
    run = run if isinstance(run, Run) else load(run)
    if graph is None:
        from graphaug.io.read import read

        graph = read(**files, encoding=run.encoding)
    return run.predict(graph, device=device)


def _ids(graph: Graph) -> np.ndarray:
    ids = graph.node.get("id", np.arange(graph.num_nodes))
    return ids.cpu().numpy() if isinstance(ids, Tensor) else ids
