"""Fit an encoder: tune it as deeply as the plan says, and train its attention and linear layer."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np
import torch
from torch import Tensor, nn

from lgda_core.labels import one_hot
from lgda_core.models.encoder.embedding import TopLayers
from lgda_core.models.encoder.network import nearest_cosines
from lgda_core.models.encoder.readers import read_in_torch
from lgda_core.models.encoder.record import ENCODER_FILES
from lgda_core.models.encoder.states import TOP_LAYERS, StateCache
from lgda_core.models.hardware import keep_freed_memory, limit_kernel_caches
from lgda_core.models.names import network_settings
from lgda_core.plan.costs import of_tuning
from lgda_core.plan.encoder import FEWEST_TEXTS_TO_TEACH, for_full_tuning
from lgda_core.progress import Progress
from lgda_core.settings.schema import EncoderSettings
from lgda_core.stage_reports import MemberReport
from lgda_core.training.data import TrainingData
from lgda_core.training.encoder.attention import measure_spread, train_attention
from lgda_core.training.encoder.contrastive import count_steps, tune_contrastively
from lgda_core.training.encoder.head import Head, NamePrior, fit_head
from lgda_core.training.encoder.opened import OpenedEncoder
from lgda_core.training.encoder.probe import choose_encoder
from lgda_core.training.encoder.ratings import describe_ratings
from lgda_core.training.encoder.self_training import self_train
from lgda_core.training.job import FitJob

_MOST_EXAMPLES = 20_001  # 15 MB, and room for every unlabelled text.
_GUESSES_REFUSED = (
    "The unlabelled texts do not cluster by their labels, so no guessed label was learnt from."
)


def fit_sentence_encoder(job: FitJob) -> MemberReport:
    job = within_budget(job)
    # As a rule the encode stage has done this, so it gets no share of the bar.
    encoder = encode_texts(job, lambda *_: job.progress(0, 1, "encoding"))
    fitting = _Fitting(job, encoder, job.data.settings.encoder)
    if fitting.settings.contrastive and encoder.record.tuning != "none":
        fitting.tune_contrastively()
    if fitting.settings.attention and fitting.has_time_for_attention():
        fitting.train_attention()
    else:
        fitting.network.drop_attention()
    return fitting.save("sentence_encoder", *fitting.finish())


def fit_pretrained(job: FitJob) -> MemberReport:
    """It need not have been trained to embed sentences, so it gets the attention alone."""
    settings = for_full_tuning(job.data.settings.encoder)
    (folder,) = job.data.encoders["the encoder"]
    fitting = _Fitting(job, OpenedEncoder(folder, settings, job.device, job.scratch), settings)
    fitting.train_attention()
    return fitting.save("pretrained", fitting.network.score_texts(fitting.validation))


def within_budget(job: FitJob) -> FitJob:
    return replace(job, data=replace(job.data, most_rows=job.data.settings.encoder.rows))


def encode_texts(job: FitJob, progress: Progress) -> OpenedEncoder:
    """Choose the sentence encoder, and put the job's texts through its frozen layers."""
    data, settings = job.data, job.data.settings.encoder
    folders = data.encoders["the sentence encoder"]
    for folder in folders:
        if folder not in job.opened:
            job.opened[folder] = OpenedEncoder(folder, settings, job.device, job.scratch)
    encoder = choose_encoder([job.opened[folder] for folder in folders], data)
    if encoder.record.tuning != "all":
        groups = data.train, data.validation, data.unlabelled
        texts = [text for group in groups if group for text in group.text_list()]
        encoder.cache_states(texts, progress)
    return encoder


class _Fitting:
    def __init__(self, job: FitJob, encoder: OpenedEncoder, settings: EncoderSettings) -> None:
        keep_freed_memory()
        limit_kernel_caches()
        self._job, self._encoder, data = job, encoder, job.data
        self.settings = replace(settings, tuning=encoder.record.tuning)  # type: ignore[arg-type]
        self._report = MemberReport(device=job.device.type, encoder=encoder.record.name)
        self._truth = torch.from_numpy(one_hot(data.train.labels, list(data.label_counts))).float()
        self._texts = encoder.encode(data.train.text_list())
        are_words = any(map(str.isalpha, "".join(data.label_texts())))
        phrases = None if are_words else describe_ratings(encoder, data)
        # An encoder has opinions on bare numbers too, and they need not be the file's.
        self._names_mean_something = are_words or bool(phrases)
        self._names = encoder.encode(phrases or data.label_sentences())
        self.validation = encoder.encode(data.validation.text_list())
        described = data.description_words() if settings.attention else [[]] * len(self._names)
        with job.seeded():
            model = network_settings(data.settings.model, data.task)
            self.network = encoder.new_network(
                model, described, job.holdout().label_shares.tolist()
            )

    def tune_contrastively(self) -> None:
        job, texts = self._job, self._texts
        share = len(texts) / len(replace(job.data, fold=None).train.rows)
        steps = count_steps(texts, len(self._names), job.data.task, share)
        if self._has_time(steps.subwords, "was not fine-tuned"):
            with job.seeded(), self._tuning(self.settings.tuning):
                rows = texts, self._truth, self._names
                tune_contrastively(self.network, *rows, steps.total, self._progress(half=0))

    def has_time_for_attention(self) -> bool:
        return self._has_time(0, "got no attention")

    def train_attention(self) -> None:
        # After contrastive tuning, the attention learns from the tuned layers as they are.
        settings = self.settings
        if settings.contrastive:
            settings = replace(settings, tuning="none")
        deadline = self._job.deadline.reserving(self._cost_of_tuning(subwords=0))
        job = replace(self._job, progress=self._progress(half=1), deadline=deadline)
        measure_spread(self.network, self._texts)
        with self._tuning(settings.tuning):
            texts = self._texts, self.validation
            self._report |= train_attention(self.network, texts, settings, job)

    def finish(self) -> tuple[np.ndarray, np.ndarray]:
        """Fit any linear layer. Give the validation rows' logits, and their closeness."""
        data, network = self._job.data, self.network
        pool = self._encoder.encode(data.unlabelled.text_list() if data.unlabelled else [])
        (_, names), (_, labelled), (guessed, unlabelled), (logits, validation) = (
            map(torch.from_numpy, network.score_with_vectors(texts))
            for texts in (self._names, self._texts, pool, self.validation)
        )
        # With many rows, the attention does better alone.
        if self.settings.contrastive or not network.attentions:
            head = self._fit_head(names, labelled, unlabelled, validation)
            network.linear = nn.Linear(head.weight.shape[1], len(head.weight), device="meta")
            network.linear.load_state_dict(vars(head), assign=True)
            logits = (logits + head(validation)) / 2 if network.attentions else head(validation)
            guessed = head(unlabelled)
        is_refused = _GUESSES_REFUSED in self._report.get("warnings", [])
        if len(guessed) >= FEWEST_TEXTS_TO_TEACH and not is_refused:
            self._job.write_guesses(_guess(data, guessed))

        # With no labelled row, the examples are the scored texts, and each is nearest to itself.
        own = labelled if len(labelled) else validation
        network.examples = torch.cat([names, own[:: 1 + len(own) // _MOST_EXAMPLES]]).half()
        closeness = nearest_cosines(
            validation, network.examples.float(), rank=1 if len(labelled) else 2
        )
        return logits.numpy(), closeness

    def save(
        self, name: str, logits: np.ndarray, closeness: np.ndarray | None = None
    ) -> MemberReport:
        job, encoder, files = self._job, self._encoder, ENCODER_FILES[name]
        self._report["parameters"] = sum(each.numel() for each in self.network.parameters())
        self._report["rows"] = len(self._texts)
        if job.data.fold is None:
            self.network.embedding.transformer.half()  # No fit follows, and this halves the folder.
            encoder.record.write(encoder.transformer.config, job.out.folder / files.config)
            shutil.copyfile(encoder.tokenizer_file, job.out.folder / files.tokenizer)
        job.save_logits(self.network, logits, closeness)
        return self._report

    def _fit_head(
        self, names: Tensor, labelled: Tensor, unlabelled: Tensor, validation: Tensor
    ) -> Head:
        data, report = self._job.data, self._report
        prior = NamePrior.of(
            names, labelled, unlabelled if len(labelled) else validation, data.task
        )
        if len(labelled) and not self._names_mean_something:
            prior = replace(prior, directions=torch.zeros_like(names))
        if len(labelled):
            head = fit_head(labelled, self._truth, prior, torch.ones(len(labelled)))
        else:
            head = prior.head(validation)
        if len(unlabelled) and data.task == "single":
            head, report["guessed_rows"] = self_train(
                head, labelled, self._truth, unlabelled, prior
            )
            if not report["guessed_rows"]:
                report["warnings"] = [*report.get("warnings", []), _GUESSES_REFUSED]
        return head

    @contextmanager
    def _tuning(self, depth: str) -> Iterator[None]:
        """Within the block, the network has only the layers that are to be trained."""
        network, whole, encoder = self.network, self.network.embedding, self._encoder
        if depth == "top":
            layers = whole.transformer.encoder.layer[-TOP_LAYERS:]
            network.embedding = TopLayers(whole=whole, below=encoder.frozen_layers, layers=layers)
        elif depth == "none":
            below = encoder.frozen_layers
            if encoder.record.tuning != "none":  # Tuned states are of use to this fit alone.
                below = StateCache(whole.reader or partial(read_in_torch, whole), whole.output_dim)
            network.embedding = TopLayers(whole=whole, below=below, layers=[])
        yield
        network.embedding = whole
        encoder.refresh(network)

    def _has_time(self, subwords: int, loss: str) -> bool:
        """Decide on the first fold, so that all folds are trained alike."""
        job = self._job
        if job.first_fold:
            has_time = loss not in job.first_fold.get("cut_short", "")
        else:
            has_time = self._cost_of_tuning(subwords) < job.deadline.budget()
        if not has_time:
            earlier = self._report.get("cut_short")
            self._report["cut_short"] = f"{earlier} and {loss}" if earlier else loss
        return has_time

    def _cost_of_tuning(self, subwords: int) -> float:
        read = self._texts.lengths.sum() + self.validation.lengths.sum()
        is_frozen = self._encoder.record.tuning == "none"
        return of_tuning(subwords, 0 if is_frozen else read, self._job.device.type == "cuda")

    def _progress(self, half: int) -> Progress:
        """Where there is both contrastive tuning and attention, each gets half of the bar."""
        show = self._job.progress
        if not (self.settings.contrastive and self.settings.attention):
            return show
        return lambda done, total, *rest: show(1000 * half + 1000 * done // total, 2000, *rest)


def _guess(data: TrainingData, logits: Tensor) -> list[list[str]]:
    is_chosen = logits == logits.amax(dim=1, keepdim=True)
    if data.task == "multi":
        is_chosen |= logits > 0
    return [list(compress(data.label_counts, row)) for row in is_chosen.tolist()]
