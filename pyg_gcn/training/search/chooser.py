"""Decides where each split's recipe comes from."""

import logging
from collections.abc import Callable

from pyg_gcn.config.schema import Config, Recipe
from pyg_gcn.data.split.split import Split
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.job import Job

log = logging.getLogger(__name__)

Search = Callable[[Job, int, Encoded], Recipe]


def without_stale_choices(config: Config) -> Config:
    """An earlier search's choices count only until the settings are edited."""
    has_choices = config.later_runs or config.averaged_with
    if not has_choices or config.search_checksum == config.settings_checksum():
        return config
    log.info(
        "averaged_with and later_runs were chosen for other settings, so every run trains the "
        "config's own model alone"
    )
    return config.replace(averaged_with=[], later_runs=[])


class Chooser:
    def __init__(self, job: Job, search: Search) -> None:
        self.job, self.search = job, search
        self._recorded = dict(enumerate(job.config.later_runs, 1))
        self._first: tuple[Split, Recipe] | None = None

    def __call__(self, index: int, split: Split, encoded: Encoded) -> Recipe:
        job = self.job
        if stored := job.group.ask_leader(lambda: job.checkpoints.recipe(index)):
            recipe = stored
        elif index in self._recorded:
            recipe = self._recorded[index]
        elif self._first is not None and split.is_same_as(self._first[0]):
            recipe = self._first[1]
        else:  # Each split chooses for itself: one's validation rows are another's test rows.
            recipe = self.search(job, index, encoded)
        self._first = self._first or (split, recipe)
        return recipe
