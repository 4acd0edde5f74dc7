"""Results must equal the recorded ones for as long as their result version stays the same."""

import numpy as np
import pytest
from golden_values import KINDS, read_golden_values

# Relative errors. Adam amplifies the rounding in which CPUs and torch versions differ.
TOLERANCES = {"initial": 1e-4, "loss": 1e-3, "update": 5e-2, "outputs": 1e-2, "score": 1e-4}
# Its update differs by 44 % between instruction sets, so only its losses pin it.
UNSTABLE = {("osrci-gan", "update")}


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind, (_, names) in KINDS.items() for name in names]
)
def test_results_match_golden_values(kind, name):
    expected_values, actual_values = read_golden_values(kind)[name], KINDS[kind][0](name)
    assert actual_values.keys() == expected_values.keys()
    for key, expected in expected_values.items():
        if isinstance(expected, str):
            assert actual_values[key] == expected, key
        elif (name, key) not in UNSTABLE:
            error = np.linalg.norm(np.subtract(actual_values[key], expected))
            assert error <= TOLERANCES[key.split(".")[0]] * np.linalg.norm(expected), key
