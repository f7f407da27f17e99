"""Training speed beside stock PyTorch and a large matrix product, on a CPU or a GPU.

It needs only torch, numpy, pyarrow and safetensors. The contenders take turns, round by round.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch

from benchmarks.bare import network_trainer, prepare, recipe_settings
from benchmarks.measuring import (
    corpora_parser,
    largest_corpus,
    print_header,
    print_row,
    ratio,
    seconds_of,
    spread,
)
from benchmarks.stock import StockTrainer, random_batches
from lgda_core.models.hardware import choose_device, use_bfloat16
from lgda_core.models.networks.base import Network
from lgda_core.models.presets import PRESETS
from lgda_core.plan.facts import CorpusSize
from lgda_core.plan.network import size_network
from lgda_core.settings.schema import Choices
from lgda_core.training.data import TrainingData
from lgda_core.training.loop.batches import plan_epoch

CASES = {
    "lgda-paper": ("paper", "single"),
    "lgda": ("default", "single"),
    "msapa": ("default", "multi"),
    "auto": ("default", "single"),
    "auto-fast": ("default", "single"),
    "auto-tags": ("default", "multi"),
    "msapa-paper": ("paper", "multi"),
}


def sized_for(corpus: Path, case: str) -> Choices:
    """The settings that `auto` gives its network on this corpus."""
    if not case.startswith("auto"):
        return {}
    rows = pq.read_table(corpus, filters=[("split", "=", "train")])
    labels = pc.list_flatten(rows["labels"]) if "labels" in rows.column_names else rows["label"]
    words = pc.list_flatten(pc.ascii_split_whitespace(rows["text"]))
    size = CorpusSize(len(rows), len(words), len(labels.unique()))
    adjustments = size_network(size, {}, fast=case == "auto-fast")
    return {name: value for each in adjustments for name, value in each.settings.items()}


def operations_per_token(network: Network) -> float:
    """Six for each weight that a token meets: a multiply and an add, in three products.

    This is the stock network's count. The light one saves some, by projecting each word once.
    """
    met = [*network.encoders.parameters()]
    met += [weights for name, weights in network.attentions.named_parameters() if "own" in name]
    # For each encoder: the label attention's affinity, and the two weighted sums.
    attention = 3 * network.num_labels * network.dim * len(network.encoders)
    return 6 * (sum(weights.numel() for weights in met) + attention)


def matrix_rate(device: torch.device) -> float:
    dtype = torch.bfloat16 if use_bfloat16("auto", device) else torch.float32
    side = 8192 if device.type == "cuda" else 2048
    matrix = torch.randn(side, side, device=device, dtype=dtype)
    best = min(seconds_of(lambda: (matrix @ matrix)[0, 0].item()) for _ in range(4))
    return 2 * side**3 / best


def compare(data: TrainingData, device: torch.device, folder: Path, rounds: int) -> list[str]:
    ours, settings = network_trainer(data, device, folder), data.settings
    shared = ours.network, ours.texts, ours.targets, PRESETS[settings.model.name].task
    lengths, size = ours.texts.lengths, settings.train.batch_size
    plan = plan_epoch(lengths, size, seed=0, epoch=0)
    random_plan = random_batches(len(lengths), size, epoch=0)
    # Research code is so slow that a few steps measure it.
    many, few = (200, 30) if device.type == "cuda" else (12, 2)
    contenders = {
        "ours": (ours, plan, many),
        "tuned": (StockTrainer(*shared, settings.train, tuned=True), plan, many),
        "research": (StockTrainer(*shared, settings.train, tuned=False), random_plan, few),
    }

    rates = defaultdict(list)
    for turn in range(rounds + 1):
        for name, (trainer, batches, steps) in contenders.items():
            taken = [batches[(turn * steps + step) % len(batches)] for step in range(steps)]
            if turn == 0:  # To warm up, and on a GPU to capture each shape.
                trainer.take_steps(taken * 2 if device.type == "cuda" else taken[: steps // 2])
            else:
                tokens = lengths[np.concatenate(taken)].sum()
                rates[name].append(tokens / seconds_of(trainer.take_steps, taken))
        if turn > 0:
            rates["product"].append(matrix_rate(device) / operations_per_token(ours.network))
    return [
        spread(rates["ours"], ",.0f"),
        ratio(rates["ours"], rates["research"], ".1f"),
        ratio(rates["ours"], rates["tuned"]),
        ratio(rates["ours"], rates["product"], ".0%"),
    ]


def main() -> None:
    parser = corpora_parser(__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, torch.get_num_threads()])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.device != "cpu" and not torch.cuda.is_available():
        print("Skipped: there is no CUDA device.", file=sys.stderr)
        return
    device = choose_device(options.device)

    columns = ["Tokens/s", "Times research code", "Times tuned stock", "Of a matrix product"]
    print_header("Model", "Corpus", "Threads", *columns)
    for case in options.cases:
        recipe, task = CASES[case]
        corpus = largest_corpus(options.corpora, "label" if task == "single" else "labels")
        settings = recipe_settings(recipe, task, sized_for(corpus, case))
        with tempfile.TemporaryDirectory() as folder:
            data = prepare(corpus, settings, Path(folder))
            for threads in dict.fromkeys(options.threads if device.type == "cpu" else [1]):
                torch.set_num_threads(threads)
                figures = compare(data, device, Path(folder), options.rounds)
                print_row(case, corpus.stem, threads, *figures)


if __name__ == "__main__":
    main()
