"""Opens a run folder's model file, of any released format."""

from pathlib import Path

from pyg_gcn.errors import InputError, reading
from pyg_gcn.run import migrate, names
from pyg_gcn.run.model_file import FORMAT_VERSION, SavedModel
from pyg_gcn.training import tensor_file


def read_model(folder: Path) -> SavedModel:
    path = folder / names.MODEL
    with reading(path, "a saved model"):
        description = tensor_file.read_description(path)
        version = description["format_version"]
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade pyg-gcn"
            )
        tensors = tensor_file.read_tensors(path)
        if version == 1:
            return migrate.from_version_1(folder, tensors, description)
        return SavedModel.from_contents(tensors, description)


def recorded_files(folder: Path) -> list[str]:
    """The files that the run in ``folder`` owns. Without a model of ours there are none."""
    path = folder / names.MODEL
    try:
        with reading(path, "a saved model"):
            description = tensor_file.read_description(path)
            if description["format_version"] == 1:
                return migrate.files_of_version_1(folder)
            # A folder from a stranger can claim no more than a run could have written.
            possible = names.planned_files(has_pictures=True, has_epochs=True, has_trials=True)
            return [name for name in possible if name in description["files"]]
    except InputError:
        return []
