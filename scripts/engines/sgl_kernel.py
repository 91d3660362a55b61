"""Takes the place of SGLang's compiled kernels. On a CPU it imports many, and calls one."""

from collections.abc import Callable
from typing import NoReturn

import torch


def noise(seeds: torch.Tensor, positions: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
    """For a request with a seed: random words that the seed and the position decide."""
    rows = [
        torch.randint(2**32, columns.shape, generator=torch.Generator().manual_seed(hash(pair)))
        for pair in zip(seeds.tolist(), positions.tolist(), strict=True)
    ]
    return torch.stack(rows).to(torch.uint32)


murmur_hash32_cpu = torch.library.custom_op("sgl_kernel::murmur_hash32_cpu", noise, mutates_args=())


def __getattr__(name: str) -> Callable[..., NoReturn]:
    if name.startswith("__"):
        raise AttributeError(name)

    def missing(*_: object, **__: object) -> NoReturn:
        raise NotImplementedError(f"sgl_kernel.{name} needs a GPU")

    return missing
