"""Structural formulas, drawn by RDKit."""

import io
from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.image import imread

from pyg_gcn.data import molecules


def formula(
    smiles: str, width: int, height: int, colours: Mapping[int, tuple[float, ...]] | None = None
) -> bytes:
    """A PNG. With ``colours``, the atoms are shaded and numbered."""
    (molecule,) = molecules.parse([smiles])
    from rdkit.Chem.Draw import rdMolDraw2D

    canvas, shades = rdMolDraw2D.MolDraw2DCairo(width, height), dict(colours or {})
    options = canvas.drawOptions()
    options.addAtomIndices, options.includeMetadata = bool(shades), False
    if shades:
        options.useBWAtomPalette()
    rdMolDraw2D.PrepareAndDrawMolecule(
        canvas, molecule, highlightAtoms=list(shades), highlightAtomColors=shades, highlightBonds=[]
    )
    canvas.FinishDrawing()
    return bytes(canvas.GetDrawingText())


def show(axes: Axes, picture: bytes) -> None:
    axes.imshow(imread(io.BytesIO(picture)))
    axes.set_axis_off()
