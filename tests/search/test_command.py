import json
import os
import subprocess
import sys
import tomllib

import graphs
import numpy as np
import polars as pl
import pytest

from graphaug.cli.main import main

GRAPH = graphs.blocks((200, 60), signal=2, train=20, val=0)
IS_FRAUD, IS_KNOWN = GRAPH.y.numpy() == 1, GRAPH.node["train_mask"].numpy()
pytestmark = pytest.mark.usefixtures("few_candidates")

# The command with two workers and no deadline. As its first job ends, it signals its own group, as a terminal would.
INTERRUPTED = """
import dataclasses, os, signal
from graphaug.cli.main import program
from graphaug.search import budget, race

plan, record = budget.plan, race.Race._record
budget.plan = lambda *arguments: dataclasses.replace(plan(*arguments), processes=2)
race.Race._record = lambda *arguments: (record(*arguments), os.killpg(os.getpid(), signal.SIGINT))
signal.signal(signal.SIGINT, signal.default_int_handler)
program()
"""


def run(*words):
    with pytest.raises(SystemExit) as ended:
        main([str(word) for word in words])
    assert ended.value.code == 0


def files(folder, known=IS_KNOWN):
    labels = [("fine", "fraud")[y] if shown else None for y, shown in zip(GRAPH.y.tolist(), known, strict=True)]
    table = pl.DataFrame(GRAPH.x.numpy()).with_row_index("id").with_columns(label=pl.Series(labels))
    table.write_csv(folder / "nodes.csv")
    pl.DataFrame(GRAPH.edges.numpy().T, ["source", "target"]).write_csv(folder / "edges.csv")
    return ["--nodes", folder / "nodes.csv", "--edges", folder / "edges.csv"]


def fitted(folder, words="", known=IS_KNOWN):
    run("fit", *files(folder, known), "--target", "label", "--jobs", 1, "--out", folder / "run", *words.split())
    return results(folder / "run")


def results(folder):
    flagged = pl.read_csv(folder / "predictions.csv")["prediction"].to_numpy() == "fraud"
    return json.loads((folder / "summary.json").read_text()), flagged


def test_budget_and_no_augment(tmp_path, capsys):
    summary, flagged = fitted(tmp_path, "--budget 45 --no-augment")
    search, printed = summary["search"], capsys.readouterr().out
    assert search["budget"] == 45 and search["gain"] is None and not any(c["augments"] for c in search["candidates"])
    assert all(text in printed for text in ("budget of 45 s", "reweight", search["verdict"], "Estimated macro-f1"))
    assert np.mean(flagged == IS_FRAUD) > 0.9 and (tmp_path / "run/report.html").is_file()


@pytest.mark.parametrize("recipe", ["auto", "label-propagation"])
def test_costs_and_shares(tmp_path, recipe):
    summary, _ = fitted(tmp_path, f"--costs FRAUD=20 fine:fraud=2 --shares fraud=0.2 --recipe {recipe}")
    assert summary["metric"] == "cost" and [row["share"] for row in summary["classes"]] == [0.8, 0.2]
    assert tomllib.loads((tmp_path / "run/recipe.toml").read_text())["decision"]["costs"] == [[0, 2], [20, 0]]


def test_precision_at_k_of_a_named_class(tmp_path):
    summary, flagged = fitted(tmp_path, "--metric precision@25 --positive fraud")
    assert summary["metric"] == "precision@25" and np.sum(flagged & ~IS_KNOWN) == 25
    assert IS_FRAUD[flagged & ~IS_KNOWN].mean() > 0.9


def test_a_column_of_only_fraud_and_blanks(tmp_path, capsys):
    summary, flagged = fitted(tmp_path, known=IS_KNOWN & IS_FRAUD)
    assert "only 'fraud' is labelled" in "".join(capsys.readouterr()) and summary["estimate"]["value"] > 0.8
    chances = pl.read_csv(tmp_path / "run/predictions.csv")["probability_fraud"].to_numpy()
    assert IS_FRAUD[np.argsort(-chances)[:60]].mean() > 0.8 and IS_FRAUD[flagged & ~IS_KNOWN].mean() > 0.8
    run("predict", tmp_path / "run", *files(tmp_path, IS_KNOWN & IS_FRAUD), "--out", tmp_path / "again.csv")
    again = pl.read_csv(tmp_path / "again.csv")["prediction"].to_numpy()
    assert set(again) == {"fraud", "not fraud"} and ((again == "fraud") == flagged).all()


@pytest.mark.skipif(not hasattr(os, "killpg"), reason="needs process groups")
def test_a_real_ctrl_c_saves_the_best_so_far(tmp_path):
    words = ["fit", *files(tmp_path), "--target", "label", "--budget", "100000", "--out", tmp_path / "run"]
    ended = subprocess.run(
        [sys.executable, "-c", INTERRUPTED, *words], capture_output=True, text=True, start_new_session=True
    )
    assert ended.returncode == 0 and "interrupted" in ended.stdout + ended.stderr
    assert results(tmp_path / "run")[0]["search"]["stopped"] == "interrupt"
