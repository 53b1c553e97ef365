"""The Spec a user writes, and the Datapath derived from it."""

from decorrgen.spec.base import Spec
from decorrgen.spec.datapath import Datapath
from decorrgen.spec.files import SpecSource, dump_spec, load_spec, read_keys
from decorrgen.spec.status import Status

__all__ = ["Datapath", "Spec", "SpecSource", "Status", "dump_spec", "load_spec", "read_keys"]
