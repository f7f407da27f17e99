"""Make DXML (Zhang et al., 2018) ready for the trainer."""

import torch

from lgda_core.models.networks.base import Network
from lgda_core.models.sparse.voting import ClusterVote, Dxml
from lgda_core.training.job import FitJob
from lgda_core.training.loop.trainer import Trainer
from lgda_core.training.sparse.features import Features, cluster, count_clusters
from lgda_core.vectors.label_graph import embed_label_graph

_TEXTS_AT_ONCE = 256


def prepare_dxml(job: FitJob) -> Trainer:
    features, settings = Features.of(job), job.data.settings
    texts, dim = features.train, settings.model.label_dim
    vote = ClusterVote(
        centres=torch.zeros(count_clusters(len(texts)), dim),
        clusters=torch.zeros(len(texts), dtype=torch.long),
        points=torch.zeros(len(texts), dim),
    )
    tables = {
        "label_graph": torch.from_numpy(embed_label_graph(features.truth, settings)),
        "labels": features.label_ids,
        "label_shares": features.label_shares,
    }
    network = Dxml(tfidf=features.tfidf, hidden=2 * settings.model.hidden, vote=vote, tables=tables)

    @torch.no_grad()
    def reindex_texts(validated: Network) -> None:
        """Embed and cluster the training texts anew, since the network has changed."""
        assert isinstance(validated, Dxml)
        for rows in torch.arange(len(texts)).split(_TEXTS_AT_ONCE):
            embedded, _ = validated.embed(texts.gather(rows.numpy()))
            validated.vote.points[rows] = validated.project(embedded)
        centres, clusters = cluster(validated.vote.points.nan_to_num().numpy(), settings.train.seed)
        validated.vote.centres.copy_(torch.from_numpy(centres))
        validated.vote.clusters.copy_(torch.from_numpy(clusters))

    return Trainer(network, texts, features.validation, settings.train, job, reindex_texts)
