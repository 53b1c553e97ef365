"""The natural gradient. As the global rule, it acts on y alike whatever the mixing."""

from decorrgen.explore.nonlinear import NonlinearTheory
from decorrgen.explore.rules import global_


class RuleTheory(NonlinearTheory, global_.RuleTheory):
    pass
