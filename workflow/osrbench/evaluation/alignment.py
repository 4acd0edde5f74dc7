"""Validates predictions against their test split."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from osrbench.data.splits import UNKNOWN_LABEL, SplitRow, get_class_names
from osrbench.errors import StudyError
from osrbench.evaluation.predictions import UNKNOWN, Predictions
from osrbench.files import unescape_formula


def align_predictions(predictions: Predictions, split: Sequence[SplitRow]) -> Predictions:
    """Return the predictions in the order of `split`. Raise if an id, part or class differs."""
    if predictions.id is None:
        raise StudyError("The predictions have no column 'id'.")
    ids = [unescape_formula(text.strip()) for text in predictions.id]
    index_by_id = {image_id: index for index, image_id in enumerate(ids)}
    expected_ids = {row.id for row in split}
    invalid_ids = {
        "duplicate": [image_id for image_id, count in Counter(ids).items() if count > 1],
        "missing": [row.id for row in split if row.id not in index_by_id],
        "unexpected": [image_id for image_id in ids if image_id not in expected_ids],
    }
    for kind, examples in invalid_ids.items():
        if examples:
            raise StudyError(
                f"The predictions have {len(examples)} {kind} ids, such as '{examples[0]}'."
            )

    aligned = predictions[np.array([index_by_id[row.id] for row in split])]
    class_names = [*aligned.classes, UNKNOWN]
    for row, part, label in zip(split, aligned.part, aligned.true, strict=True):
        expected_class = UNKNOWN if row.label == UNKNOWN_LABEL else row.class_name
        if (part, class_names[label]) != (row.part, expected_class):
            raise StudyError(
                f"The predictions have part='{part}' and true='{class_names[label]}' for id "
                f"'{row.id}', but the split has part='{row.part}' and true='{expected_class}'."
            )
    if unexpected_classes := sorted(set(aligned.classes) - set(get_class_names(split))):
        raise StudyError(f"The predictions name classes that are not known: {unexpected_classes}.")
    return aligned
