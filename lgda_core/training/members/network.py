"""Fit a network on the corpus's own word vectors."""

import numpy as np
import torch
from safetensors.torch import load_file

from lgda_core.models.names import needs_summaries, network_settings
from lgda_core.models.networks.build import build_network
from lgda_core.models.presets import PRESETS
from lgda_core.plan.network import plan_update
from lgda_core.stage_reports import MemberReport
from lgda_core.training.job import FitJob
from lgda_core.training.loop.setup import train_network
from lgda_core.training.loop.trainer import Trainer
from lgda_core.training.summaries import encode_with_summaries


def fit(job: FitJob) -> MemberReport:
    return train_network(prepare_network, job)


def prepare_network(job: FitJob) -> Trainer:
    data, settings = job.data, job.data.settings.train
    model = network_settings(data.settings.model, data.task)
    network = build_network(
        model,
        vectors=_rescale(load_file(data.words.vectors)["vectors"], settings.vector_scale),
        descriptions=[data.vocabulary.known_ids(words) for words in data.description_words()],
        label_shares=job.holdout().label_shares.tolist(),
        label_graph=_label_graph(job) if PRESETS[model.name].pooling == "graph_dual" else None,
    )
    rows = None
    if data.words.warm_start.exists():
        network.load_state_dict(load_file(data.words.warm_start))
        new_rows = np.load(data.words.rows_to_learn)
        settings, rows = plan_update(settings, len(data.train.labels), new_rows)
    network.embedding.requires_grad_(not settings.freeze_vectors)
    if needs_summaries(model.name):
        train, summaries = encode_with_summaries(job)
    else:
        train, summaries = job.encode(data.train, settings.max_tokens), None
    validation = job.encode(data.validation)
    return Trainer(network, train, validation, settings, job, summaries=summaries, rows=rows)


def _label_graph(job: FitJob) -> torch.Tensor:
    # Imported here, so that the other networks train without SciPy and gensim.
    from lgda_core.vectors.label_graph import embed_label_graph, label_matrix

    truth = label_matrix(job.data.train.labels, job.data.label_counts)
    return torch.from_numpy(embed_label_graph(truth, job.data.settings))


def _rescale(vectors: torch.Tensor, spread: float) -> torch.Tensor:
    """word2vec's vectors are short and share one direction, which slows the first epochs."""
    if not spread:
        return vectors
    centred = vectors - vectors.mean(dim=0)
    return centred * (spread / centred.std().clamp(min=1e-6))
