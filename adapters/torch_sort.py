"""Top-p by sorting in float32, the usual way to write it in PyTorch. Runs on a CPU or a GPU."""

import torch  # type: ignore[import-not-found, unused-ignore]
from torch_exchange import serve


def top_p(logits: torch.Tensor, p: torch.Tensor) -> torch.Tensor:
    ascending, tokens = torch.sort(logits)
    in_tail = torch.cumsum(torch.softmax(ascending, -1), -1) <= (1 - p)[:, None]
    in_tail[:, -1] = False
    return logits.masked_fill(in_tail.scatter(-1, tokens, in_tail), -torch.inf)


if __name__ == "__main__":
    serve(top_p)
