import mmap

import numpy as np
import pyarrow as pa
import pytest
import torch

from lgda import cli
from lgda_core.errors import InputError, noticing_lack_of_memory

TOO_MUCH = 2**60


def fail_on_gpu():
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")


def blame_the_file():
    try:
        pa.allocate_buffer(TOO_MUCH)
    except pa.ArrowException as error:
        raise InputError("The file is damaged.") from error


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (lambda: bytearray(TOO_MUCH), "Memory ran out."),
        (lambda: np.empty(TOO_MUCH, np.uint8), "Memory ran out."),
        (lambda: pa.allocate_buffer(TOO_MUCH), "Memory ran out."),
        (lambda: torch.empty(TOO_MUCH, dtype=torch.uint8), "Memory ran out."),
        (lambda: mmap.mmap(-1, TOO_MUCH), "Memory ran out."),
        (blame_the_file, "Memory ran out."),
        (fail_on_gpu, "The GPU ran out of memory."),
    ],
)
def test_lack_of_memory_is_one_message_and_status_1(command, message, monkeypatch, capsys):
    monkeypatch.setattr(cli, "cli", lambda prog_name: command())
    monkeypatch.setattr(cli, "collect_garbage_seldom", lambda: None)
    monkeypatch.setattr(cli.signal, "signal", lambda *arguments: None)
    with pytest.raises(SystemExit) as ending:
        cli.main()
    (line,) = capsys.readouterr().err.splitlines()
    assert ending.value.code == 1
    assert line.startswith(f"Error: {message}")


def test_any_other_error_stays_as_it_is():
    with pytest.raises(RuntimeError, match="size"), noticing_lack_of_memory():
        torch.ones(2) + torch.ones(3)
