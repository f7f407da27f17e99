"""Two real processes over gloo."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import distributed
from torch.testing import assert_close

from tests.training_data import make_step

CPU = torch.device("cpu")
# The model, the length of an adversarial step, and the rows: with one, a process has none.
CASES = [("lgda", 0, 7), ("lgda", 0.5, 8), ("msapa", 0.5, 7), ("lgda", 0, 1)]


def gradients(*, shared):
    results = []
    for model, adversarial, rows in CASES:
        step = make_step(model, CPU, adversarial=adversarial)
        if shared:
            step.is_distributed = True
            step.use_less_memory(batch_size=7, width=12)  # So that a share takes several passes.
        loss = step.accumulate_gradients(torch.arange(rows), 12)
        results.append([loss, *(weights.grad for weights in step.network.parameters())])
    return results


@pytest.mark.slow
def test_each_of_two_processes_has_the_gradient_of_one(tmp_path):
    root = Path(__file__).parents[4]
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    path = f"{root}{os.pathsep}{os.environ['PYTHONPATH']}"
    environment = os.environ | {"PYTHONPATH": path, "GLOO_SOCKET_IFNAME": loopback}
    commands = ([sys.executable, "-P", __file__, tmp_path, rank] for rank in "01")
    ranks = [subprocess.Popen(command, env=environment) for command in commands]
    try:
        assert [process.wait(240) for process in ranks] == [0, 0]
    finally:
        for process in ranks:
            process.kill()
    for rank in "01":
        assert_close(torch.load(tmp_path / f"{rank}.pt"), gradients(shared=False))


if __name__ == "__main__":
    folder, rank = Path(sys.argv[1]), int(sys.argv[2])
    meeting = (folder / "meeting").as_uri()
    distributed.init_process_group("gloo", init_method=meeting, rank=rank, world_size=2)
    torch.save(gradients(shared=True), folder / f"{rank}.pt")
    distributed.destroy_process_group()
