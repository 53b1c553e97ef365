"""The convolutive rule's kernels are the pair's, with its own constants."""

from decorrgen.golden.pair import *  # noqa: F403
