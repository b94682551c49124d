"""Writes that are cut short by a kill or a full disk, and the checks that nothing was lost.

A rig prepares an operation, disturbs it, checks what is left, repeats it and checks again.
"""

from tests.support.faults.conversion import ConversionRig
from tests.support.faults.migration import MigrationRig
from tests.support.faults.operations import OPERATIONS
from tests.support.faults.tables import TablesRig

RIGS = dict.fromkeys(OPERATIONS, TablesRig) | {"migration": MigrationRig, "to-parquet": ConversionRig}
