"""report.html: one file that needs no network and no script. Every value is escaped on its way into the markup."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import jinja2

from graphaug.workflows.diagnose import diagnose
from graphaug.workflows.report import advice, quality
from graphaug.workflows.report.evidence import Evidence
from graphaug.workflows.report.picture import picture


def render(summary: Mapping[str, Any], evidence: Evidence) -> str:
    """The whole page. The same summary and evidence give the same text."""
    seed, search = summary["seed"], summary.get("search")
    estimates = [row["estimate"] for row in search["candidates"] if row["estimate"]] if search else []
    page = _template().render(
        summary=summary,
        search=search,
        candidate_ticks=estimates and ticks(min(e["low"] for e in estimates), max(e["high"] for e in estimates)),
        held_out=len(evidence.held_out),
        findings=diagnose(evidence.graph, seed=seed),
        confusion=quality.confusion(evidence),
        calibration=quality.calibration(evidence),
        by_degree=quality.accuracy_by_degree(evidence),
        picture=picture(evidence, seed),
        to_label=advice.worth_labelling(evidence, seed=seed),
        doubtful=advice.doubtful_labels(evidence, None),
    )
    return page.lstrip()


def ticks(low: float, high: float) -> list[float]:
    """Two to six round numbers, evenly spaced, that span `low` to `high`."""
    rough = max(high - low, 0.01 * max(abs(high), 1)) / 4
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    first = math.floor(low / step + 1e-9)
    return [round(step * n, 9) for n in range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)]


def _score(value: float | None, sign: str = "") -> str:
    """Three decimals, or fewer for a large cost."""
    if value is None:
        return "n/a"
    return f"{value:{sign},.{3 if abs(value) < 10 else 1 if abs(value) < 1000 else 0}f}"


def _clipped(value: Any, most: int = 80) -> str:
    """Long names often differ only at one end, so the middle goes."""
    text = str(value)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(
        clip=_clipped,
        whole="{:,}".format,
        percent=lambda share: "n/a" if share is None else f"{share:.1%}" if 0 < share < 0.01 else f"{share:.0%}",
        score=_score,
    )
    return environment.get_template("page.html")
