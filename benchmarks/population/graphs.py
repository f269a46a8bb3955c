"""CUDA graphs, recorded on demand for each bucket of sizes."""

from collections.abc import Callable, Hashable

import torch


def bucket(size: int) -> int:
    """Rounds up by at most a quarter."""
    step = 1 << max(size.bit_length() - 3, 4)
    return -(-size // step) * step


class Graphs:
    """Work must keep its results in tensors that outlive it, so that all graphs can share one memory pool."""

    def __init__(self, device: str) -> None:
        self.stream = torch.cuda.Stream() if device == "cuda" else None
        self.pool = torch.cuda.graph_pool_handle() if device == "cuda" else None
        self.graphs: dict[Hashable, torch.cuda.CUDAGraph] = {}

    def run(self, key: Hashable, work: Callable[[], object]) -> None:
        if self.stream is None:
            work()
        elif key in self.graphs:
            self.graphs[key].replay()
        else:
            # The first call takes effect and is also the warm-up. Recording runs nothing.
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                work()
            torch.cuda.current_stream().wait_stream(self.stream)
            self.graphs[key] = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self.graphs[key], pool=self.pool, stream=self.stream):
                work()
