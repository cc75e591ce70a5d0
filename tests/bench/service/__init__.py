"""The groups that measure cxd as a service: many clients, transfers, start-up and memory."""

import contextlib
import resource
from collections.abc import Callable, Sequence

from daemons import start_daemon
from service import cancel, cold, memory, scale, small, start, tail, targets, transfer
from service.session import Session
from service.torch_crowd import TorchCrowd

# `memory` times nothing, so it goes first, while PyTorch is imported.
GROUPS: dict[str, Callable[[Session], None]] = {
    "memory": memory.measure,
    "small": small.measure,
    "tail": tail.measure,
    "cancel": cancel.measure,
    "transfer": transfer.measure,
    "start": start.measure,
    "cold": cold.measure,
    "scale": scale.measure,
}
TORCH_PROCESSES = {"small": small.CLIENTS, "transfer": 1}


def run(
    groups: Sequence[str],
    device: str | None,
    with_torch: bool,
    soak_seconds: float,
    save: Callable[..., None],
) -> bool:
    """Returns whether every row of cxd's own was measured, and right."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with start_daemon(device) as daemon:
        strategies = daemon.connection.reply_texts("devices", 0, "strategies")
    print(f"\ncxd as a service on {daemon.device}: {daemon.model}")
    save(device=daemon.device, model=daemon.model)

    processes = max(TORCH_PROCESSES.get(group, 0) for group in groups) if with_torch else 0
    with contextlib.closing(TorchCrowd(processes, daemon.device)) as torch:
        session = Session(daemon.device, strategies, soak_seconds, torch, save)
        for group in groups:
            if group != "memory":
                torch.await_import()
            with session.row(group, "the rest of the group"):
                GROUPS[group](session)
    lines = list(targets.summary(session.figures, on_gpu=daemon.device != "cpu"))
    print("", *lines, sep="\n")
    save(service_targets=lines)
    return not session.failures
