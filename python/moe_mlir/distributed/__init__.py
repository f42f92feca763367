"""Runs a layer, or the branches of any computation, on a group of ranks."""

from ._branches import branch_parallel, guidance_mix, guided
from ._communicator import Communicator, Traffic
from ._partition import RankFunction, partition

__all__ = [
    "Communicator",
    "RankFunction",
    "Traffic",
    "branch_parallel",
    "guidance_mix",
    "guided",
    "partition",
]
