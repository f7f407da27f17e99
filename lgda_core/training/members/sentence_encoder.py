"""Fit a sentence encoder: fine-tuned if the rows are few, and otherwise frozen."""

from dataclasses import replace
from itertools import compress

import torch
from torch import Tensor

from lgda_core.labels import one_hot
from lgda_core.models.hardware import keep_freed_memory, limit_kernel_caches, use_bfloat16
from lgda_core.models.layers import pretrained
from lgda_core.models.members.sentence_encoder import FILES, SentenceClassifier, nearest_cosines
from lgda_core.plan.costs import of_reading
from lgda_core.plan.members import SMALL_ROWS
from lgda_core.stage_reports import MemberReport
from lgda_core.training.job import FitJob
from lgda_core.training.sentence.embeddings import Embedder, EmbeddingCache
from lgda_core.training.sentence.fine_tuning import count_epochs, fine_tune
from lgda_core.training.sentence.head import Head, NamePrior, fit_head
from lgda_core.training.sentence.self_training import self_train
from lgda_core.vectors.encoders import encoder_digest

_MOST_SUBWORDS = 128
_MOST_EXAMPLES = 20_001  # 15 MB, and room for every unlabelled text.
# On fewer rows, fine-tuning undoes more of what the names know than it teaches.
_ROWS_A_LABEL_TO_TUNE, _FEWEST_ROWS_TO_TUNE = 5, 50
_FEWEST_TEXTS_TO_TEACH = 1_000
_TUNING_TIME = 7  # How many times as long a subword takes in fine-tuning as in embedding.
_GUESSES_REFUSED = (
    "The unlabelled texts do not cluster by their labels, so no guessed label was learnt from."
)


def fit(job: FitJob) -> MemberReport:
    data = job.data
    report = MemberReport(device=job.device.type)
    truth = torch.from_numpy(one_hot(data.train.labels, list(data.label_counts))).float()
    keep_freed_memory()
    limit_kernel_caches()
    with job.seeded():
        embedder = _open(job)
        names, vectors, validation, unlabelled = _embed(job, embedder, truth, report)

    prior = NamePrior.of(names, vectors, unlabelled if len(vectors) else validation, data.task)
    if len(vectors) and not any(map(str.isalpha, "".join(data.label_texts()))):
        # An encoder has opinions on bare numbers too, and they need not be the file's.
        prior = replace(prior, directions=torch.zeros_like(names))
    if len(vectors):
        head = fit_head(vectors, truth, prior, torch.ones(len(vectors)))
    else:
        head = prior.head(validation)
    if len(unlabelled) and data.task == "single":
        head, report["guessed_rows"] = self_train(head, vectors, truth, unlabelled, prior)
        report["warnings"] = [] if report["guessed_rows"] else [_GUESSES_REFUSED]
    if len(unlabelled) >= _FEWEST_TEXTS_TO_TEACH and not report.get("warnings"):
        job.write_guesses(_guess(job, head, unlabelled))

    # With no labelled row, the examples are the texts being scored, and each is nearest to itself.
    own = vectors if len(vectors) else validation
    examples = torch.cat([names, own[:: 1 + len(own) // _MOST_EXAMPLES]])
    closeness = nearest_cosines(validation, examples, rank=1 if len(vectors) else 2)
    embedder.model.examples = examples
    # Half precision halves the model folder, and hardly moves a logit.
    model = embedder.model.half()
    model.head.float().load_state_dict({"weight": head.weight, "bias": head.bias})
    job.save_logits(model, head(validation).numpy(), closeness)
    report["parameters"] = sum(weights.numel() for weights in model.parameters())
    return report


def _open(job: FitJob) -> Embedder:
    out = job.out.folder
    transformer = pretrained.open_published(
        job.data.encoders["the sentence encoder"], out, job.device, FILES, _MOST_SUBWORDS
    )
    model = SentenceClassifier(transformer=transformer, num_labels=len(job.data.label_counts))
    subwords = pretrained.Subwords(out / FILES.tokenizer)
    return Embedder(model, subwords, job.device, bfloat16=use_bfloat16("auto", job.device))


def _embed(
    job: FitJob, embedder: Embedder, truth: Tensor, report: MemberReport
) -> tuple[Tensor, ...]:
    """Embed the labels, and then the training, validation and unlabelled texts."""
    data = job.data
    names = [f"a text about {words}" for words in data.label_texts()]
    train, unlabelled = (
        data.train.text_list(),
        data.unlabelled.text_list() if data.unlabelled else [],
    )
    groups = [names, train, data.validation.text_list(), unlabelled]
    texts = [text for group in groups for text in group]
    # Every fold is treated as the final fit will be, so that its answers stand for that fit's.
    final, labels = replace(data, fold=None).train, len(names)
    fewest = _FEWEST_ROWS_TO_TUNE if data.task == "multi" else _ROWS_A_LABEL_TO_TUNE * labels
    epochs = 0.0
    if train and fewest <= len(final.rows) < SMALL_ROWS:
        epochs = count_epochs(embedder.encode(final.text_list()), labels)
        if not _has_time_to_tune(job, embedder, texts, epochs):
            epochs, report["cut_short"] = 0.0, "was not fine-tuned"
    if epochs:
        encoded = embedder.encode(train)
        fine_tune(embedder, encoded, truth, embedder.encode(names), epochs, job.progress)
        vectors = embedder.embed(texts)
    else:
        earlier = [each.embeddings for each in (job.previous, job.out) if each]
        cache = EmbeddingCache(encoder_digest(data.encoders["the sentence encoder"]), earlier)
        vectors = cache.embed(texts, embedder, job.out.embeddings, job.progress)
        report["texts_reused"] = cache.reused
    return vectors.split(list(map(len, groups)))


def _has_time_to_tune(job: FitJob, embedder: Embedder, texts: list[str], epochs: float) -> bool:
    """Decide on the first fold, so that all folds are trained alike."""
    if job.first_fold or not job.deadline.is_set:
        return "cut_short" not in (job.first_fold or {})
    trained = embedder.encode(job.data.train.text_list()).lengths.sum()
    subwords = _TUNING_TIME * epochs * trained + embedder.encode(texts).lengths.sum()
    return (
        of_reading("sentence_encoder", subwords, job.device.type == "cuda") < job.deadline.budget()
    )


def _guess(job: FitJob, head: Head, unlabelled: Tensor) -> list[list[str]]:
    logits = head(unlabelled)
    is_chosen = logits == logits.amax(dim=1, keepdim=True)
    if job.data.task == "multi":
        is_chosen |= logits > 0
    return [list(compress(job.data.label_counts, row)) for row in is_chosen.tolist()]
