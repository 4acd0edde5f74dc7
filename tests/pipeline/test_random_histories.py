"""After random edits, deletions and kills, the tables equal those of a new study.

No job key may be trained twice. Each operation returns a description for the captured output.
"""

import os
import random
import shutil

import pytest
from support import StudyDirectory, create_small_study

SEED_COUNT = int(os.environ.get("OSRBENCH_HISTORY_SEEDS", 3))
ROUND_COUNT = 6
CONFIG_VALUES = {
    "epochs": [None, 1],
    "seed": [0, 1],
    "trials": [1, 2],
    "accept": [0.95, 0.9],
    "splits": ["arpl", "random"],
    "methods": [["openmax", "own"], ["softmax"], ["mls", "knn", "own"]],
    "variants": [{}, {"v": {"method": "center-loss", "pull": 0.5}}],
}
# A file name, and the two strings between which an edit toggles.
CODE_EDITS = [
    ("methods/center_loss.py", "mean() / 2", "mean() / 4"),
    ("methods/center_loss.py", "# λ", "# the weight"),
    ("methods/small.py", "nn.ReLU()", "nn.Tanh()"),
    ("recipes/tiny.yaml", "lr: 0.05", "lr: 0.02"),
]


def edit_config(study, rng):
    key = rng.choice(list(CONFIG_VALUES))
    other_values = [value for value in CONFIG_VALUES[key] if value != study.config.get(key)]
    study.update_config(**{key: rng.choice(other_values)})
    return f"{key}={study.config[key]}"


def edit_code(study, rng):
    name, *texts = rng.choice(CODE_EDITS)
    before, after = texts if texts[0] in (study.path / name).read_text() else texts[::-1]
    study.replace_text(name, before, after)
    return after


def delete_path(study, rng):
    """Delete a random path, except in the two directories that store the trained weights."""
    entries = [study.path / ".snakemake", *sorted(study.results_directory.glob("*"))]
    path = rng.choice([path for path in entries if path.name not in ("weights", "checkpoints")])
    if path.is_dir() and rng.random() < 0.5:
        path = rng.choice(sorted(path.rglob("*")) or [path])
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
    return f"delete {path.relative_to(study.path)}"


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_random_history_matches_new_study(tmp_path, seed):
    rng = random.Random(seed)
    study = create_small_study(tmp_path / "study", {"max_steps": None, "batch": 256})
    for _ in range(ROUND_COUNT):
        kill_at_write = rng.choice([None, rng.randrange(20), rng.randrange(70)])
        print(f"run with {kill_at_write=}")
        study.run_forked(kill_at_write=kill_at_write)
        for operation in rng.choices([edit_config, edit_code, delete_path], k=2):
            print(operation(study, rng))
    study.run_forked()
    assert study.list_pending_jobs() == set()

    ignore_outputs = shutil.ignore_patterns("results", ".snakemake", "trainings.log")
    shutil.copytree(study.path, tmp_path / "new", ignore=ignore_outputs)
    new_study = StudyDirectory.open(tmp_path / "new")
    new_study.run_forked()
    assert study.read_tables() == new_study.read_tables()
    # Training on a CPU is deterministic, so a key that was trained twice would repeat a hash.
    hashes = [weights_hash for weights_hash, *_ in study.list_trainings()]
    assert {weights_hash for weights_hash, *_ in new_study.list_trainings()} <= set(hashes)
    assert len(set(hashes)) == len(hashes)
