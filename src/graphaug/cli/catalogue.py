import json
from typing import Annotated, Any

from typer import Argument, Option

import graphaug
from graphaug.cli.display import print_table
from graphaug.errors import unknown


def command(
    name: Annotated[str | None, Argument(help="Show one entry with its settings, or one kind.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """List every recipe, backbone and method."""
    everything = graphaug.catalogue()
    entries = [entry for entry in everything if name is None or name.lower() in (entry["name"], entry["kind"])]
    if not entries:
        raise unknown("name", str(name), dict.fromkeys(entry[key] for entry in everything for key in ("name", "kind")))
    if as_json:
        print(json.dumps(entries, indent=2))
    elif name is not None and entries[0]["name"] == name.lower():
        for entry in entries:
            _print_entry(entry)
    else:
        print_table(("name", "kind", ""), [(entry["name"], entry["kind"], entry["summary"]) for entry in entries], None)


def _print_entry(entry: dict[str, Any]) -> None:
    if entry["name"] == "auto":
        print(f"# recipe auto\n{entry['summary']}\nIt may try: {', '.join(entry['methods'])}")
        return
    if entry["kind"] == "recipe":
        print(f"# recipe {entry['name']}\n{graphaug.load_recipe(entry['name']).to_toml()}")
        return
    print(f"# {entry['kind']} {entry['name']}")
    print(*(entry[key] for key in ("summary", "details", "paper", "departures") if entry[key]), sep="\n")
    rows = [(p["name"], "" if p["default"] is None else p["default"], p["doc"]) for p in entry["parameters"]]
    print_table(("setting", "default", ""), rows, None)
