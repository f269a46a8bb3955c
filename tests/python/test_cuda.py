"""Arrays on a GPU."""

import os

import numpy as np
import pytest

import throng

DLPACK_CUDA = 2


def on_gpu(arrays: str) -> throng.VectorEnv:
    try:
        return throng.VectorEnv("sample", 33, arrays=arrays, device="cuda")
    except throng.Error as error:
        if "cannot use the device cuda" in str(error):
            pytest.skip("needs a GPU")
        raise


def test_numpy_arrays_are_the_cpus() -> None:
    gpu, cpu = on_gpu("numpy"), throng.VectorEnv("sample", 33, device="cpu")
    assert np.array_equal(gpu.reset(seed=0)[0], cpu.reset(seed=0)[0])
    assert np.array_equal(gpu.step([1] * 33)[0], cpu.step([1] * 33)[0])


def test_dlpack_arrays_stay_on_the_device_and_serve_as_actions() -> None:
    source, gpu, cpu = on_gpu("dlpack"), on_gpu("numpy"), throng.VectorEnv("sample", 33, device="cpu")
    users = source.reset(seed=0)[1]["user"]
    assert users.__dlpack_device__() == (DLPACK_CUDA, 0)
    gpu.reset(seed=0)
    assert np.array_equal(gpu.step(users)[0], cpu.step(cpu.reset(seed=0)[1]["user"])[0])
    with pytest.raises(throng.Error, match="actions are on a GPU"):
        cpu.step(users)


@pytest.mark.skipif("CUDASIM" in os.environ, reason="PyTorch needs a real driver")
def test_tensors_stay_on_the_device() -> None:
    gpu, cpu = on_gpu("torch"), throng.VectorEnv("sample", 33, device="cpu")
    torch = pytest.importorskip("torch")
    gpu.reset(seed=0), cpu.reset(seed=0)
    observations = gpu.step(torch.ones(33, device="cuda"))[0]
    assert observations.is_cuda
    assert np.array_equal(observations.cpu(), cpu.step([1] * 33)[0])
