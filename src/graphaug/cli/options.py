"""Options that several commands share, and reading the graph that they describe."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from graphaug.errors import GraphaugError

Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier output of the same name.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="Seeds every random choice.")]
Jobs = Annotated[int | None, Option(min=1, help="The most CPU threads.  [default: all]")]
Device = Annotated[str, Option(help="cpu or cuda.")]
METRICS = "macro-f1, accuracy, balanced-accuracy, weighted-f1, roc-auc, average-precision, precision@K"
Metric = Annotated[str, Option(help=f"{METRICS}.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE...", help="Change settings of the recipe.")]
Split = Annotated[str | None, Option(metavar="TRAIN,VAL[,TEST]", help="A random split: shares, or labels per class.")]


def _column(text: str) -> Any:
    return Option(metavar="COLUMN", help=text)


@dataclasses.dataclass
class Files:
    """Where the graph is, and how its files are written."""

    nodes: Annotated[Path | None, Option(help="The node table: CSV, TSV or Parquet.")] = None
    edges: Annotated[Path | None, Option(help="The edge table.")] = None
    features: Annotated[
        Path | None, Option(help=".npy or SciPy .npz in the node table's order, or JSON {id: [feature ids]}.")
    ] = None
    id: Annotated[str | None, _column("The column of node ids.")] = None
    source: Annotated[str | None, _column("The column where edges start.")] = None
    destination: Annotated[str | None, _column("The column where edges end.")] = None
    weight: Annotated[str | None, _column("The column of edge weights.")] = None
    no_weight: Annotated[bool, Option("--no-weight", help="Ignore edge weights.")] = False
    header: Annotated[bool | None, Option("--header/--no-header", help="Whether the edge file has a header.")] = None
    separator: Annotated[str | None, Option(help="The files' separator, if their content does not tell.")] = None
    charset: Annotated[str | None, Option(help="Their character encoding, likewise.")] = None
    decimal: Annotated[str | None, Option(help="Their decimal mark, likewise.")] = None
    day_first: Annotated[bool | None, Option("--day-first/--month-first", help="How dates are written.")] = None

    def check_spared(self, *outputs: Path) -> None:
        """Not even --overwrite may replace an input."""
        inputs = {file.expanduser().resolve() for file in (self.nodes, self.edges, self.features) if file is not None}
        if clash := inputs & {file.expanduser().resolve() for file in outputs}:
            raise GraphaugError(f"--out would replace the input {min(clash)}; choose another name")

    def read(self, **more: Any) -> Any:
        from graphaug.io.read import read

        arguments = {field.name: getattr(self, field.name) for field in dataclasses.fields(Files)}
        if arguments.pop("no_weight"):
            arguments["weight"] = False
        return read(**arguments, **more)


@dataclasses.dataclass
class Source(Files):
    """Files and what to learn from them, or a named data set."""

    target: Annotated[str | None, _column("The column of labels; a blank cell is unlabelled.")] = None
    ignore: Annotated[list[str] | None, Option(metavar="COLUMN...", help="Columns not to learn from.")] = None
    kind: Annotated[
        list[str] | None, Option(metavar="COLUMN=KIND...", help="Read as number, boolean, date, category or text.")
    ] = None
    unlabelled: Annotated[list[str] | None, Option(metavar="TEXT...", help="Target cells that mean no label.")] = None
    directed: Annotated[bool, Option("--directed", help="Messages follow the edges one way only.")] = False
    split_column: Annotated[str | None, _column("Cells train, val or test; other rows are unlabelled.")] = None
    dataset: Annotated[str | None, Option(metavar="NAME", help="A named data set in place of files.")] = None
    dataset_split: Annotated[int, Option(help="Which of its standard splits.")] = 0

    def graph(self, needs_target: bool = True) -> Any:
        if self.dataset is not None:
            given = [f.name for f in dataclasses.fields(self) if getattr(self, f.name) != f.default]
            if extra := [name for name in given if not name.startswith("dataset")]:
                raise GraphaugError(
                    f"--dataset takes the place of files, so --{extra[0].replace('_', '-')} cannot apply"
                )
            from graphaug.io.datasets import load_dataset

            return load_dataset(self.dataset, split=self.dataset_split)
        if self.nodes is None and self.edges is None:
            raise GraphaugError("give your files with --nodes and --edges, or a named data set with --dataset")
        if needs_target and self.target is None:
            raise GraphaugError("name the column of labels with --target")
        if wrong := [pair for pair in self.kind or () if "=" not in pair]:
            raise GraphaugError(f"--kind is written COLUMN=KIND, as in zip=category, not {wrong[0]!r}")
        return self.read(
            target=self.target,
            ignore=self.ignore or (),
            kinds=dict(pair.rpartition("=")[::2] for pair in self.kind or ()),
            unlabelled=self.unlabelled or None,
            directed=self.directed,
            split_column=self.split_column,
        )


def split_sizes(text: str | None, source: Source) -> list[float] | None:
    if text is None:
        return None
    if source.split_column is not None:
        raise GraphaugError("give --split or --split-column, not both")
    try:
        sizes = [float(part) for part in text.split(",")]
    except ValueError:
        sizes = []
    if len(sizes) not in (2, 3) or not all(0 <= size < 1e18 for size in sizes):
        raise GraphaugError(f"--split is written as shares, 0.6,0.2, or as labels per class, 20,30, not {text!r}")
    if sum(sizes) == 100 and sizes[0] > 50:
        shares = ",".join(f"{size / 100:g}" for size in sizes)
        raise GraphaugError(f"--split {text} looks like percentages; write them as shares, {shares}")
    return sizes


def with_options(group: type) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command each field of `group` as an option, and the filled-in group as its first argument."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        shared = inspect.signature(group).parameters
        own = list(inspect.signature(command).parameters.values())[1:]
        parameters = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in (*own, *shared.values())]

        @functools.wraps(command)
        def run(**values: Any) -> None:
            command(group(**{name: values.pop(name) for name in shared}), **values)

        vars(run).update(__signature__=inspect.Signature(parameters))
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        del run.__wrapped__
        return run

    return decorate
