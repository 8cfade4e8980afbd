"""Whether the model beats the baselines."""

from typing import NamedTuple

from pyg_gcn.training.score.metrics import Metric, Scores


class Verdict(NamedTuple):
    sentence: str  # Empty where there were no baselines.
    is_good: bool


def verdict(model_name: str, metric: Metric, test: Scores, baselines: dict[str, Scores]) -> Verdict:
    name = metric.name
    if name not in test:
        return Verdict("There are too few test rows to say how good the model is.", is_good=False)
    rivals = {rival: scores[name] for rival, scores in baselines.items() if name in scores}
    if not rivals:
        return Verdict("", is_good=True)
    unbeaten = [rival for rival, value in rivals.items() if not metric.beats(test[name], value)]
    listed = ", ".join(f"{rival} {rivals[rival]:.4f}" for rival in unbeaten or rivals)
    outcome = "does not beat" if unbeaten else "beats every baseline"
    sentence = f"The {model_name} (test {name} {test[name]:.4f}) {outcome}: {listed}."
    return Verdict(sentence, is_good=not unbeaten)
