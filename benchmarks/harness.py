"""What the baseline scripts share: the options that `throng bench` passes, its timing, and its report."""

import argparse
import ctypes
import json
import statistics
import time
from collections.abc import Callable

import torch

Call = Callable[[], object]
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}
BURSTS = 5


def parse_sizes(text: str) -> dict[str, int]:
    return {name: int(value) for name, value in (item.split("=") for item in text.split(",") if item)}


def keep_freed_memory() -> None:
    """Left alone, glibc maps each large tensor afresh, and page faults swamp PyTorch's time on the CPU."""
    trim_threshold, most_mappings = -1, -4
    library = ctypes.CDLL(None)
    library.mallopt(trim_threshold, -1)
    library.mallopt(most_mappings, 0)


def make_parser(description: str | None) -> argparse.ArgumentParser:
    keep_freed_memory()
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", choices=["cpu", "cuda"], required=True)
    parser.add_argument("--dtype", choices=list(DTYPES), required=True)
    parser.add_argument("--shape", type=parse_sizes, required=True)
    parser.add_argument("--seconds", type=float, default=1.0)
    parser.add_argument("--data", default="")
    return parser


def time_burst(call: Call, calls: int, device: str) -> tuple[float, float]:
    start, cpu_start = time.perf_counter(), time.process_time()
    for _ in range(calls):
        call()
    if device == "cuda":
        torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls, (time.process_time() - cpu_start) / calls


def time_calls(call: Call, options: argparse.Namespace) -> tuple[float, float]:
    """The median wall and processor seconds of one call, measured as `throng bench` measures its own."""
    time_burst(call, 1, options.device)
    once = time_burst(call, 1, options.device)
    if once[0] >= options.seconds:
        return once
    calls = max(1, int(options.seconds / BURSTS / once[0]))
    bursts = [time_burst(call, calls, options.device) for _ in range(BURSTS)]
    return statistics.median(wall for wall, _ in bursts), statistics.median(cpu for _, cpu in bursts)


def as_graph(call: Call, device: str) -> Call:
    """On a GPU, `call` as a CUDA graph, so that Python's overhead is not counted against PyTorch."""
    if device != "cuda":
        return call
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            call()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        call()
    # The graph holds only addresses, so `call` is kept for the tensors behind them.
    return lambda: (graph.replay(), call)  # type: ignore[func-returns-value]


def report(name: str, prepare: Callable[[], Call], options: argparse.Namespace) -> None:
    """Times the call that `prepare` makes. A baseline that cannot run here is reported as such."""
    try:
        seconds, cpu_seconds = time_calls(prepare(), options)
        entry = {"name": name, "seconds": seconds, "cpu_seconds": cpu_seconds}
    except (ImportError, RuntimeError) as error:
        entry = {"name": name, "obstacle": str(error).strip().partition("\n")[0] or type(error).__name__}
    print(json.dumps(entry), flush=True)
