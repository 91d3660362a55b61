"""The top-p threshold of the installed FlashInfer. Needs a GPU.

FlashInfer works on probabilities, so the kept tokens are those that top_p_renorm_probs leaves
above zero, and the float32 softmax before it is part of what is judged.
"""

import flashinfer.sampling  # type: ignore[import-not-found, unused-ignore]
import torch  # type: ignore[import-not-found, unused-ignore]
from torch_exchange import serve


def top_p(logits: torch.Tensor, p: torch.Tensor) -> torch.Tensor:
    renormalised = flashinfer.sampling.top_p_renorm_probs(torch.softmax(logits, -1), p)
    return torch.where(renormalised > 0, logits, -torch.inf)


if __name__ == "__main__":
    serve(top_p, device="cuda", modules=[flashinfer.sampling])
