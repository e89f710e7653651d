"""Every workload, under the name of its table's marker in docs/performance.md."""

from . import adapters, core, features, startup, threads

TABLES = {
    "core": core.LARGE,
    "small": core.SMALL,
    "features": features.WORKLOADS,
    "adapters": adapters.WORKLOADS,
    "startup": startup.WORKLOADS,
    "threads": threads.WORKLOADS,
}
