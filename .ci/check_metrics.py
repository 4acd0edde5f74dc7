"""Checks the metrics of a public checkpoint's predictions, and those of a run on MNIST."""

import json
import subprocess
import sys

import pandas as pd
from pytest import approx

predictions_path, metrics_path = sys.argv[1:]

actual = json.loads(subprocess.check_output(["osrbench", "metrics", predictions_path, "--json"]))
expected = {
    "accuracy": 0.849,
    "auroc": 0.832544,
    "oscr": 0.749812,
    "aupr_known": 0.497448,
    "aupr_unknown": 0.971767,
    "fpr_at_95": 0.730111,
}
assert actual == approx(expected, abs=1e-6), actual

mnist_metrics = pd.read_csv(metrics_path).query("method == 'mls'").set_index("metric").value
print(mnist_metrics[["accuracy", "auroc"]])
assert mnist_metrics["accuracy"] > 0.985
assert mnist_metrics["auroc"] > 0.95
