"""Which device and how many threads a job gets."""

import contextlib
from collections.abc import Iterator

import torch

from graphaug.core.graph import Graph
from graphaug.errors import GraphaugError
from graphaug.kernels.matrix import SparseMatrix
from graphaug.kernels.threads import keep_heap, thread_limit

# Below this many stored numbers a second thread costs more than it gives, and far more on a busy machine.
SMALL_GRAPH = 2_000_000


def checked_device(name: str | torch.device) -> torch.device:
    try:
        device = torch.device(name)
        probe = torch.zeros(1, device=device)
        probe.item()
        return probe.device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise GraphaugError(
            f"device {str(name)!r} is not available; use cpu, or cuda with a GPU build of torch"
        ) from error


def cores(jobs: int | None) -> int:
    """Those that this process may use, or fewer if `jobs` says so."""
    import joblib

    return min(jobs or joblib.cpu_count(), joblib.cpu_count())


@contextlib.contextmanager
def threads_for(graph: Graph, jobs: int | None) -> Iterator[None]:
    if jobs is not None and jobs < 1:
        raise GraphaugError(f"jobs must be at least 1, not {jobs}")
    features = len(graph.x.values) if isinstance(graph.x, SparseMatrix) else graph.num_nodes * graph.num_features // 16
    small = features + 2 * graph.num_edges + 16 * graph.num_nodes < SMALL_GRAPH
    keep_heap()
    with thread_limit(1 if small else jobs or torch.get_num_threads()):
        yield
