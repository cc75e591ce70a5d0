"""A scatter whose operands are PyTorch's own tensors on the GPU."""

from typing import Any

from timing import median_ms

COUNTS = (256_000, 1 << 24)


def scatter_ms(client: Any, device: str, count: int) -> tuple[float, float]:
    """Handing the tensors over; and copying them into exports by hand."""
    import torch

    i = torch.randint(count, (count,), device=device)
    v = torch.randn(count, dtype=torch.complex128, device=device)
    client.free(*client)
    a = client.alloc("a", count)
    a.at[i].add(v)
    torch.testing.assert_close(torch.from_dlpack(a), torch.zeros_like(v).index_add_(0, i, v))
    ours = median_ms(lambda: a.at[i].add(v), budget_seconds=0.1)

    exported_i = torch.from_dlpack(client.alloc("i", count, "int64"))
    exported_v = torch.from_dlpack(client.alloc("v", count))

    def by_hand() -> None:
        exported_i.copy_(i)
        exported_v.copy_(v)
        torch.cuda.synchronize()
        client.scatter("add", "a[i]", "v")

    by_hand()
    return ours, median_ms(by_hand, budget_seconds=0.1)
