"""The types of common arguments, and the forms in which the engine takes them."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, TypeVar

Device = Literal["auto", "cuda", "cpu"]
Arrays = Literal["numpy", "torch", "dlpack"]
PathLike = str | os.PathLike[str]
Settings = Mapping[str, Any]
T = TypeVar("T")


def plain(value: Any) -> Any:  # noqa: ANN401
    """What JSON can hold of a NumPy value or a path."""
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)


def assignments(settings: Settings | None, prefix: str = "") -> Iterator[str]:
    """Each setting as `KEY=VALUE`. For numbers, texts and lists of them, JSON is also TOML."""
    for key, value in (settings or {}).items():
        if isinstance(value, Mapping):
            yield from assignments(value, f"{prefix}{key}.")
        elif value is None:
            raise TypeError(f"the setting {prefix}{key} is None; leave it out to get its default")
        else:
            yield f"{prefix}{key}={json.dumps(value, ensure_ascii=False, default=plain)}"


def in_order(values: Mapping[str, T] | Sequence[T], users: Sequence[str]) -> list[T]:
    return [values[user] for user in users] if isinstance(values, Mapping) else list(values)
