"""The short form of a run's report."""

from collections.abc import Mapping
from typing import Any

import graphaug
from graphaug.cli.display import plain, print_notes, print_table

ADVISED = 5


def print_result(summary: Mapping[str, Any], notes_shown: int) -> None:
    search = summary.get("search")
    if search:
        print(f"Searched for {summary['seconds']:.1f} s of a budget of {search['budget']:g} s")
        rows = [
            (
                row["name"],
                f"{row['weight']:.0%}" if row["weight"] else "-",
                "{value:.3f} ({low:.3f} to {high:.3f})".format(**row["estimate"]) if row["estimate"] else "-",
                row["held_out_labels"],
                row["status"] + (f": {row['note']}" if row["note"] else ""),
            )
            for row in search["candidates"]
        ]
        print_table(("recipe", "weight", summary["metric"], "on labels", ""), rows)
    else:
        print(f"Trained {summary['recipe']} in {summary['seconds']:.1f} s")
    measures = ("precision", "recall", "f1")
    rows_by_class = [
        (row["class"], row["training_labels"], *("-" if row[k] is None else f"{row[k]:.3f}" for k in measures))
        for row in summary["classes"]
    ]
    print_table(("class", "labels", *measures), rows_by_class)
    print_notes(summary["notes"][notes_shown:])
    for title, key in (("Most worth labelling next", "label_next"), ("Labels that look wrong", "doubtful_labels")):
        if summary[key]:
            print(f"{title}: {', '.join(plain(row['id']) for row in summary[key][:ADVISED])}")
    if search:
        print(search["verdict"])
        if search["gain"]:
            print(f"Gain over {search['baseline']}: {graphaug.Estimate(**search['gain'])}")
    if summary["estimate"] is None:
        print("No estimate: no label could be held out")
    else:
        estimate = graphaug.Estimate(**summary["estimate"])
        print(f"Estimated {summary['metric']}: {estimate}, from {summary['estimated_from']}")
