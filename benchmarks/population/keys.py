"""The random keys of cpp/core/random.hpp, in wrapping int64, so that both programs make the same draws."""

from torch import Tensor

WORD = 1 << 64
GOLDEN = 0x9E3779B97F4A7C15 - WORD


def shift_right(bits: Tensor, count: int) -> Tensor:
    return (bits >> count) & ((1 << (64 - count)) - 1)


def mix(bits: Tensor) -> Tensor:
    bits = (bits ^ shift_right(bits, 30)) * (0xBF58476D1CE4E5B9 - WORD)
    bits = (bits ^ shift_right(bits, 27)) * (0x94D049BB133111EB - WORD)
    return bits ^ shift_right(bits, 31)


def at(key: Tensor, index: int | Tensor) -> Tensor:
    step = (index + 1) * GOLDEN
    return mix(key + ((step + WORD // 2) % WORD - WORD // 2 if isinstance(step, int) else step))


def uniform(key: Tensor) -> Tensor:
    return shift_right(key, 40).float() * 2.0**-24


def below(key: Tensor, bound: int | Tensor) -> Tensor:
    return (shift_right(key, 32) * bound) >> 32
