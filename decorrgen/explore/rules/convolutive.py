"""The convolutive rule's theory is the pair's."""

from decorrgen.explore.pair import PairTheory

RuleTheory = PairTheory
