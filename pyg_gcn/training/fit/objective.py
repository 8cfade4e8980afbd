"""From the network's outputs to a loss, probabilities and a table, for each kind of target."""

from typing import Any

import numpy as np
import pandas as pd
import torch.nn.functional as F
from torch import Tensor

from pyg_gcn.data.labels import Labels, Target

MIN_CALIBRATION_ROWS = 50
_MAX_CALIBRATION_ROWS = 20_000


def loss(target: Target, out: Tensor, y: Tensor) -> Tensor:
    """The mean over rows. Gaps among several targets count as no error."""
    if target.kind == "class":
        # Torch's softmax is several times faster down a column than along a short row.
        return F.cross_entropy(out.t().unsqueeze(0), y.unsqueeze(0))
    measure: Any = F.mse_loss if target.kind == "number" else F.binary_cross_entropy_with_logits
    if y.size(1) == 1:
        return measure(out, y)
    return (measure(out, y.nan_to_num(), reduction="none") * ~y.isnan()).mean()


def calibrate(target: Target, out: Tensor, y: Tensor) -> float:
    """The temperature with the lowest loss on these validation rows, if there are enough."""
    if target.kind == "number" or len(y) < MIN_CALIBRATION_ROWS:
        return 1.0
    from scipy.optimize import minimize_scalar

    step = 1 + len(y) // _MAX_CALIBRATION_ROWS
    out, y = out[::step].cpu().double(), y[::step].cpu()
    y = y.double() if y.is_floating_point() else y
    found = minimize_scalar(
        lambda log: float(loss(target, out / np.exp(log), y)),
        bounds=(-2, 3),
        options={"xatol": 0.01},
    )
    return round(float(np.exp(found.x)), 3)


def estimates(target: Target, out: Tensor) -> np.ndarray:
    """Calibrated probabilities, or numbers in the user's units."""
    out = out.cpu()
    if target.kind == "number":
        return out.double().numpy() * target.scale + target.mean
    out = out / target.temperature
    return (out.softmax(1) if target.kind == "class" else out.sigmoid()).numpy()


def _joined(names: list[str], chosen: np.ndarray) -> np.ndarray:
    patterns, which = np.unique(chosen, axis=0, return_inverse=True)
    return np.array([";".join(np.array(names)[pattern]) for pattern in patterns], object)[which]


def prediction_table(
    target: Target, values: np.ndarray, labels: Labels | None, part: Any
) -> pd.DataFrame:
    """``prediction, confidence, split, target``, then a column per class or target."""
    count = len(values)
    truth = np.full((count, len(target.columns)), np.nan) if labels is None else labels.values
    more: dict[str, Any] = {}
    prediction: Any
    actual: Any
    if target.kind == "class":
        prediction, confidence = (
            pd.array(target.classes, dtype="str")[values.argmax(1)],
            values.max(1),
        )
        actual = pd.array([*(labels.classes if labels else []), None], dtype="str")[
            np.nan_to_num(truth[:, 0], nan=-1).astype(int)
        ]
    elif target.kind == "flags":
        prediction, confidence = (
            _joined(target.columns, values > 0.5),
            np.maximum(values, 1 - values).min(1),
        )
        actual = _joined(target.columns, truth == 1)
        actual[np.isnan(truth).all(axis=1)] = None
    else:
        prediction, confidence, actual = values[:, 0], np.full(count, np.nan), truth[:, 0]
        for i, name in enumerate(target.columns if target.width > 1 else []):
            more |= {f"prediction_{name}": values[:, i], f"target_{name}": truth[:, i]}
    table = pd.DataFrame(
        {"prediction": prediction, "confidence": confidence, "split": part, "target": actual} | more
    )
    if target.kind != "number":
        table = pd.concat(
            [
                table,
                pd.DataFrame(
                    values, columns=[f"p_{n}" for n in target.classes or target.columns], copy=False
                ),
            ],
            axis=1,
        )
    table.loc[np.isnan(values[:, 0]), "prediction"] = None
    return table
