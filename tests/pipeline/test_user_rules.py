"""A user's rules can use Snakemake's `temp`, `directory` and `checkpoint`."""

import pytest

PREDICTIONS_PATH = "results/s/predictions/openmax/digits/0.csv"
COPY_RULE_TEMPLATE = """
rule copy_predictions:
    input: {input}
    output: predictions("copy")
    shell: "cp $(find {{input}} -name '*.csv') {{output}}"

method("copy")
"""
RULES_BY_FEATURE = {
    "temp": f"""
rule stage:
    input: "{PREDICTIONS_PATH}"
    output: temp("staged.csv")
    shell: "cp {{input}} {{output}}"
"""
    + COPY_RULE_TEMPLATE.format(input='"staged.csv"'),
    "directory": f"""
rule stage:
    input: "{PREDICTIONS_PATH}"
    output: directory("staged")
    shell: "mkdir {{output}}; cp {{input}} {{output}}"
"""
    + COPY_RULE_TEMPLATE.format(input='"staged"'),
    "checkpoint": f"""
checkpoint stage:
    input: "{PREDICTIONS_PATH}"
    output: directory("staged")
    shell: "mkdir {{output}}; cp {{input}} {{output}}"

def get_staged_file(wildcards):
    return f"{{checkpoints.stage.get().output[0]}}/0.csv"
"""
    + COPY_RULE_TEMPLATE.format(input="get_staged_file"),
}


@pytest.mark.parametrize("feature", RULES_BY_FEATURE)
def test_user_rule_reruns_only_when_input_changes(study, feature):
    study.write_file("methods/copy.smk", RULES_BY_FEATURE[feature])
    for overrides in ([], ["--config", "epochs=1"], []):
        study.run_forked(*overrides)
        lines = study.read_tables()["tables/table2.csv"].splitlines()
        aurocs = dict(line.split(",") for line in lines)
        assert aurocs["copy"] == aurocs["OpenMax"]
        assert "Nothing to be done" in study.run_forked(*overrides)
