from osrbench.scorers import Arrays, Scorer, Scores


class MaxLogit(Scorer):
    """The maximum logit (Vaze et al., 2022). For a prototype loss, it is the negative distance."""

    def score(self, outputs: Arrays) -> Scores:
        logits = self.known(outputs["logits"])
        return Scores(logits.argmax(axis=1), logits.max(axis=1))
