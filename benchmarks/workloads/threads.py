"""fastpoly on two threads against itself on one."""

from dataclasses import replace
from functools import partial

from ..workload import Contender, fastpoly
from . import core

WORKLOADS = [
    replace(
        workload,
        ours=fastpoly(partial(workload.ours.run, workers=2)),
        usual=Contender("one thread", partial(workload.ours.run, workers=1)),
        tuned=(),
        work=None,
        tolerance=0,
    )
    for workload in (
        core.CV_SHARED_X,
        core.CV_OWN_X,
        core.CV_SKEWED_X,
        core.SWEEP,
        core.FIT_GAPS,
        core.FIT_GROUPS,
        core.FIT_LONG,
    )
]
