import subprocess
import sys
from pathlib import Path

import pytest

from pyg_gcn import InputError
from pyg_gcn.config.load import load_config, to_yaml

ROOT = Path(__file__).parents[2]


def from_text(tmp_path, text, *overrides):
    (tmp_path / "job.yaml").write_bytes(text.encode())
    return load_config(tmp_path / "job.yaml", overrides)


def test_values_are_read_as_their_keys_want(tmp_path):
    text = "\ufeffTask: Node\r\ntrain: {LR: 5e-4, patience: null}\r\n"
    text += "data: {target: no, id: 007, directed: Yes}\r\nmodel:\r\n"
    config = from_text(tmp_path, text, "train.neighbors=[15,-1]", "data.features=a: b, c")
    assert (config.train.lr, config.train.patience, config.train.neighbors) == (
        5e-4,
        None,
        [15, -1],
    )
    assert (config.data.target, config.data.id, config.data.directed) == (["no"], "007", True)
    assert config.data.features == ["a: b, c"]
    assert not config.model.model_fields_set


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model: {hiden: 64}", "Did you mean 'hidden'"),
        ("epochs: 3", "Did you mean 'train.epochs'"),
        ("seed: 1\nseed: 2", "line 2: 'seed' is given twice"),
        ("train: {lr: fast}", "train.lr: found 'fast'"),
        ("model: {dropout: 1.5}", "model.dropout: found '1.5'"),
        ("split: {column: a, folds: 3}", "cannot be combined"),
        ("model: {layers: 3}\ntrain: {neighbors: [5]}", "one per layer"),
        ("a,b\n1,2", "data.source=FILE"),
        ("a: &a [*a]", "nested too deeply"),
        (
            "a: &a [1,1,1,1,1,1,1,1]\n"
            + "".join(
                f"{b}: &{b} [{f'*{a},' * 9}]\n" for a, b in zip("abcdefg", "bcdefgh", strict=True)
            ),
            "too many",
        ),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        from_text(tmp_path, text)


def test_paths_follow_the_file_and_overrides_the_working_folder(tmp_path):
    config = from_text(
        tmp_path, "data: {source: e.csv, features: [age, x.npy]}", "data.nodes=n.csv"
    )
    assert config.data.source == str(tmp_path / "e.csv")
    assert config.data.features == ["age", str(tmp_path / "x.npy")]
    assert config.data.nodes == str(Path("n.csv").resolve())


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*.yaml")), ids=lambda path: path.stem)
def test_shipped_configs_survive_a_round_trip(tmp_path, path):
    text = to_yaml(load_config(path))
    assert to_yaml(from_text(tmp_path, text)) == text


def test_a_typo_is_answered_without_torch():
    program = "import sys; sys.modules['torch'] = None; from pyg_gcn.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, "train", "model.hiden=3"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (
        2,
        "Error: Unknown key 'model.hiden'. Did you mean 'hidden'?\n",
    )
