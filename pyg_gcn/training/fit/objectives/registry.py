"""Every objective. A kind of labels gets the one of the same name by default."""

from pyg_gcn.training.fit.objectives.classes import Classes
from pyg_gcn.training.fit.objectives.clusters import Clusters
from pyg_gcn.training.fit.objectives.links import Links, Recommendations
from pyg_gcn.training.fit.objectives.numbers import Numbers
from pyg_gcn.training.fit.objectives.objective import Objective
from pyg_gcn.training.fit.objectives.yes_no import YesNo

OBJECTIVES: dict[str, type[Objective]] = {
    objective.kind: objective
    for objective in (Classes, Numbers, YesNo, Links, Recommendations, Clusters)
}
