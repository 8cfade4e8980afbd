"""The files of a run folder."""

CONFIG = "config.yaml"
MODEL = "model.safetensors"
METRICS = "metrics.json"
PREDICTIONS = "predictions.csv"
EMBEDDINGS = "embeddings.parquet"
HISTORY = "history.csv"
TRIALS = "trials.csv"
REPORT = "report.html"
PICTURES = ("graph.png", "embedding.png", REPORT)
CURVES = "curves.png"
WORK = ".unfinished"  # Holds the lock, checkpoints, and results that are not yet in place.


def planned_files(*, has_pictures: bool, has_epochs: bool, has_trials: bool) -> list[str]:
    names = [CONFIG, MODEL, METRICS, PREDICTIONS, EMBEDDINGS, HISTORY]
    if has_pictures:
        names += PICTURES
    if has_pictures and has_epochs:
        names.append(CURVES)
    if has_trials:
        names.append(TRIALS)
    return names
