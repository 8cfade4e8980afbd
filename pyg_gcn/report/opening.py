"""The report's first screen: what was predicted, how well, against what, and what to do next."""

from typing import NamedTuple

from pyg_gcn.config.features import FeatureKind, names_of
from pyg_gcn.config.schema import DataConfig
from pyg_gcn.report.stories.story import Story, share, written
from pyg_gcn.training.score.verdict import Doubt

BASELINES = {
    "majority": "always giving the commonest answer",
    "mean": "always giving the average",
    "features only": "a model that sees the features, and not the graph",
    "label propagation": "passing known labels along the links",
    "boosted trees": "decision trees on each node's features and its neighbours' labels",
    "linear model": "a weighted sum of each node's features and its neighbours' labels",
    "forest": "a vote of decision trees on a table that describes each example",
    "path counts": "counting shared neighbours and short paths",
    "popularity": "suggesting what is most popular",
    "item kNN": "suggesting what is often chosen together",
    "Louvain": "the usual way to find communities",
}
SCORES = {
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "macro_f1": "macro F1",
    "micro_f1": "micro F1",
    "r2": "R²",
    **{name: name.upper() for name in ("rmse", "mae", "nmi", "mrr")},
}
_AS_SHARES = ("accuracy", "recall@20")
_BANNERS = {
    "better": "Better than the simple alternatives",
    "tie": "Not clearly better than a simple alternative",
    "worse": "Worse than a simple alternative",
}
_GAPS = {
    "better": "The model's lead is larger than chance would explain.",
    "tie": "The difference could be chance.",
    "worse": "Its lead over the model is larger than chance would explain.",
}


class Opening(NamedTuple):
    banner: str
    mood: str  # good, bad or unsure.
    answers: dict[str, list[str]]  # Sentences, by their heading.
    use: str
    command: str


def _against_what(story: Story) -> list[str]:
    verdict, metrics, name = story.findings.verdict, story.findings.metrics, story.headline
    if verdict.outcome is None or (rival := verdict.best_baseline) is None:
        return ["No simpler method was scored beside it.", *verdict.cautions]
    count, show = len(metrics["baselines"]), share if name in _AS_SHARES else written
    which = f"The best of {count} simpler methods" if count > 1 else "The simpler method"
    meaning = f" ({BASELINES[rival]})" if rival in BASELINES else ""
    return [
        f"{which}: {rival}{meaning}. Its {SCORES.get(name, name)} is "
        f"{show(metrics['baselines'][rival][name])}, and the model's is "
        f"{show(story.scores[name])}.",
        *([] if verdict.has_too_few else [_GAPS[verdict.outcome]]),
        *verdict.cautions,
        *story.caveats(),
    ]


def _what_next(story: Story) -> list[str]:
    verdict = story.findings.verdict
    if verdict.has_too_few:
        return ["Get more data before you rely on either method.", story.results()]
    if verdict.outcome == "worse":
        advice = f"By this score, prefer {verdict.best_baseline}, which this run does not save."
        return [advice, story.remedy(), story.results()]
    if verdict.outcome == "tie":
        return [
            "As far as this data can tell, either would serve.",
            story.remedy(),
            story.results(),
        ]
    if not story.findings.config.baselines:
        return ["Before you rely on it, train again with baselines=true.", story.results()]
    return [story.results()]


def _file_keys(data: DataConfig) -> str:
    sections = {"data": data} | {f"data.{key}.{name}": own for key, name, own in data.tables()}
    keys = []
    for prefix, own in sections.items():
        keys += [f"{prefix}.{key}" for key in ("source", "nodes", "graphs") if getattr(own, key)]
        if names_of(FeatureKind.FILE, own.features):
            keys.append(f"{prefix}.features")
    return " ".join(f"{key}=FILE" for key in keys)


def _command(story: Story) -> tuple[str, str]:
    purpose, arguments, call = story.use
    findings = story.findings
    if findings.model_name != "GCN":
        return f"{purpose}, in Python:", f"pyg_gcn.load(run_folder, model=the_same_factory).{call}"
    if not findings.config.data.has_source:
        return f"{purpose}, in Python:", f"pyg_gcn.load(run_folder).{call}"
    arguments = arguments.format(new_files=_file_keys(findings.config.data))
    return f"{purpose}, in the run folder:", f"pyg-gcn predict . {arguments}"


def opening(story: Story) -> Opening:
    verdict, runs = story.findings.verdict, len(story.findings.metrics["runs"])
    how_well = ["Nothing was held out to test it, so that is not known."]
    if story.headline in story.scores:
        how_well = story.how_well()
        how_well += [f"{line}." for line in story.findings.summary if isinstance(line, Doubt)]
        if runs > 1:
            how_well.append(
                f"Scores are means over {runs} runs or folds, and counts are from predictions.csv."
            )
    answers = {
        "What was predicted": story.what(),
        "How well": how_well,
        "Against what": _against_what(story),
        "What to do next": _what_next(story),
    }
    mood = "good" if verdict.is_good else "bad" if verdict.outcome == "worse" else "unsure"
    banner = _BANNERS.get(str(verdict.outcome), "Not compared with any simple alternative")
    if story.headline not in story.scores:
        banner = "Not tested"
    elif verdict.has_too_few:
        banner = "Too little data to tell how good it is"
    return Opening(banner, mood, answers, *_command(story))
