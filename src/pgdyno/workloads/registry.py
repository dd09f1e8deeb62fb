"""Every tool that has a descriptor in this folder, and with them every metric."""

import importlib
import pkgutil

from pgdyno import workloads
from pgdyno.model.metrics import COMMON_METRICS, Metrics
from pgdyno.workloads.descriptor import Workload

for module in pkgutil.iter_modules(workloads.__path__):
    importlib.import_module(f"{workloads.__name__}.{module.name}")

TOOLS = {
    descriptor.__module__.rpartition(".")[2]: descriptor
    for descriptor in Workload.__subclasses__()
    if descriptor.__module__.startswith(workloads.__name__)
}
DATA_KEYS = tuple(dict.fromkeys(key for tool in TOOLS.values() for key in tool.data_keys))
METRICS = Metrics(
    {each.name: each for own in (COMMON_METRICS, *(t.own_metrics for t in TOOLS.values())) for each in own}
)
