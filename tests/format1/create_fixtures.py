"""Writes the format-1 fixtures. It requires release 519e70b, and imports its test helpers:

git worktree add ../release 519e70b && make -C ../release install
PYTHONPATH=../release/tests ../release/.venv/bin/python tests/format1/create_fixtures.py
"""

import contextlib
import json
import os
import tarfile
import tempfile
from pathlib import Path

from osrbench.commands.launch import HOME
from support import TINY, Folder, documented_files, image_folder

RECIPE = TINY | {"network": "small:Small", "epochs": 3, "max_steps": None}
FEATURE_COUNT = "8"  # replaces the documented network's 64
VARIANTS = {"center-weak": {"method": "center-loss", "pull": 0.001}}
SYNTHETIC_RULES = """
rule draw_noise:
    input:
        split=paths.training_split,
    output:
        paths.synthetic("noise"),
    run:
        import numpy as np

        images = np.random.default_rng(0).integers(256, size=(40, 8, 8, 3), dtype=np.uint8)
        np.savez(output[0], images=images)


use rule train as train_noise with:
    input:
        **TRAINING_DATA,
        synthetic=paths.synthetic("noise"),
    output:
        model("noise"),
    params:
        training="osrbench.methods.gopenmax:GSoftMax",


method("noise-knn", training="noise", scorer="nearest_neighbor")
"""
INTERRUPTED_TRAINING = '''import os
from pathlib import Path

from center_loss import CenterLoss


class Interrupted(CenterLoss):
    """Exits in its second epoch while the file `interrupt` exists."""

    def loss(self, images, labels):
        if self.progress > 0.5 and Path("interrupt").exists():
            os._exit(1)
        return super().loss(images, labels)
'''
INTERRUPTED_RULE = """
use rule train as train_interrupted with:
    output:
        model("interrupted"),
    params:
        training="interrupted:Interrupted",


method("interrupted", training="interrupted", scorer="max_logit")
"""


def create_study(directory, **config):
    study = Folder(directory, RECIPE, **config)
    for name, text in documented_files().items():
        if name.startswith("methods/"):
            study.write(name, text.replace("64", FEATURE_COUNT))
    return study


def create_fixtures():
    finished = create_study("finished", methods=["softmax", "openmax", "own"], variants=VARIANTS)
    finished.write("methods/noise.smk", SYNTHETIC_RULES)
    # This run leaves a final checkpoint with epochs=1, which the next run does not use.
    finished.run("results/s/models/softmax/digits/0.safetensors", "--config", "epochs=1")
    finished.run()

    interrupted = create_study("interrupted", methods=["interrupted"])
    interrupted.write("methods/interrupted.py", INTERRUPTED_TRAINING)
    interrupted.write("methods/interrupted.smk", INTERRUPTED_RULE)
    interrupted.write("interrupt", "")
    interrupted.run(ok=False)
    (interrupted.path / "interrupt").unlink()

    variants = {"offset": {"method": "openmax", "shift": 500.0}}
    photos = create_study("photos", benchmarks=None, methods=["knn"], images="images", size=8)
    image_folder(photos.path / "images", dict.fromkeys("abc", 25), side=8)
    photos.configure(variants=variants)
    photos.run()

    image_folder(Path("queries"), dict.fromkeys("abcdefgh", 2), side=8)
    for study, method in ((finished, "center-weak"), (finished, "energy"), (photos, "offset")):
        study.osrbench("export", method, f"../exports/{method}")
        study.osrbench("predict", f"../exports/{method}", "../queries", "-o", f"../{method}.csv")
    photos.configure(variants={})
    photos.run()
    photos.osrbench("export", "knn", "../exports/knn")
    photos.osrbench("predict", "../exports/knn", "../queries", "-o", "../knn.csv")


def anonymize_records():
    """Replace the host name and the absolute paths in the job records."""
    for path in Path().glob("*/results/s/logs/*/**/*.json"):
        text = path.read_text().replace(str(HOME), "/osrbench").replace(str(Path.cwd()), "/studies")
        file_status = path.stat()
        path.write_text(json.dumps(json.loads(text) | {"host": "host"}))
        os.utime(path, ns=(file_status.st_atime_ns, file_status.st_mtime_ns))


def filter_member(member):
    """Exclude caches and PDF files from the archive, and clear each file's owner."""
    path = Path(member.name)
    if {".snakemake", "__pycache__"} & set(path.parts) or path.suffix == ".pdf":
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    archive_path = Path(__file__).resolve().with_name("fixtures.tar.xz")
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        create_fixtures()
        anonymize_records()
        # Truncate the figures and HTML reports, to keep the archive small.
        for path in (*Path().glob("*/results/s/figures/*"), *Path().glob("*/results/s/*.html")):
            file_status = path.stat()
            path.write_bytes(b"")
            os.utime(path, ns=(file_status.st_atime_ns, file_status.st_mtime_ns))
        with tarfile.open(archive_path, "w:xz") as archive:
            for path in sorted(Path().iterdir()):
                archive.add(path, filter=filter_member)
