"""The settings, one section for each stage, with the default recipe's values.

These are plain dataclasses, so that training and prediction need no validation library.
The bounds in each field's metadata are enforced where settings enter, in choices.py.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

Task = Literal["single", "multi"]
Epochs = int | Literal["auto"]
Recipe = Literal["default", "fast", "best", "paper"]
Stage = Literal["read", "tokenize", "filter", "embed", "describe", "encode", "train", "evaluate"]
ExplainMethod = Literal["auto", "integrated", "gradient", "occlusion", "attention"]
# Settings by full name, as in {"describe.k": 30}. The values are as typed, and not yet checked.
Choices = Mapping[str, object]
STAGES: tuple[str, ...] = get_args(Stage)
EXPLAIN_METHODS: tuple[ExplainMethod, ...] = get_args(ExplainMethod)
# These name files. Their contents count in a key, and their paths do not.
FILE_SETTINGS = ("read.label_map", "read.corrections", "read.label_list", "read.unlabelled")
# What these give counts by its contents, so their own values are in no cache key.
SOURCE_SETTINGS = (*FILE_SETTINGS, "read.query")
TRAINED_VECTORS = ("word2vec", "cooccurrence")

# No text that may be read has more tokens than the first. The second is where the papers' recipe
# cuts a text, and so does what takes more than linear time.
WHOLE_TEXT, MAX_TOKENS_READ = 5_000_000, 4_000


def setting(default: Any, meaning: str, **bounds: float) -> Any:
    return field(default=default, metadata={"description": meaning, **bounds})


@dataclass(frozen=True)
class ReadSettings:
    text: tuple[str, ...] = setting((), "Text columns, by name or number; several are joined.")
    label: tuple[str, ...] = setting((), "The label column, or several that hold tags.")
    summary: str = setting("", "The column of summaries, if not `summary`, for models that use it.")
    task: Literal["auto", "single", "multi"] = setting("auto", "`single` or `multi`.")
    label_separator: str = setting("", "What separates the tags in one cell.")
    encoding: str = setting("utf-8", "The encoding of a text file with no byte order mark.")
    sheet: str = setting("", "The sheet of a workbook, by name or number.")
    query: str = setting("", "The SQL that gives the rows, if the data is a database's address.")
    date: str = setting("", "A column of dates. The newest rows are then the test rows.")
    date_order: Literal["auto", "day-first", "month-first"] = setting(
        "auto", "`day-first` or `month-first`, where dates such as 03/04/2026 leave it open."
    )
    group: str = setting("", "A column, such as the customer, whose rows share a split.")
    label_map: str = setting("", "A table with the columns `from` and `to`, which renames labels.")
    corrections: str = setting("", "A table of corrected labels, such as an audit's.")
    id: str = setting("", "The column of row ids, by which corrections and --new-only go.")
    label_list: str = setting("", "A table or SKOS file of all the labels, perhaps with names.")
    label_language: str = setting("", "The language of a SKOS file's names, if not its commonest.")
    unlabelled: str = setting("", "A file of further texts, without labels, to learn from.")
    redact: tuple[str, ...] = setting(
        ("all",), "Personal data to replace: `all`, `none`, or any of `email,phone,card,iban`."
    )


@dataclass(frozen=True)
class TokenizeSettings:
    tokenizer: Literal["treebank", "stanza"] = setting("treebank", "`treebank` or `stanza`.")
    language: str = setting("en", "Stanza's language code.")
    model_folder: str = setting("", "A folder of Stanza models, in place of a download.")


@dataclass(frozen=True)
class EmbedSettings:
    vectors: str = setting(
        "word2vec", "`word2vec` or `cooccurrence` to train them, or a file or name of vectors."
    )
    dim: int = setting(128, "Width of trained vectors; published ones keep theirs.", ge=4, le=4096)
    vocabulary: int = setting(
        50_000, "How many of the commonest words to keep.", ge=1, le=2_000_000
    )
    min_count: int = setting(2, "Words seen less often than this are unknown.", ge=1)
    epochs: Epochs = setting("auto", "Epochs of word2vec; `auto` is 5 to 30, by the corpus's size.")
    workers: int = setting(1, "Threads of word2vec. Above 1, it is not reproducible.", ge=1)

    @property
    def is_published(self) -> bool:
        return self.vectors not in TRAINED_VECTORS

    def count_epochs(self, corpus_tokens: int) -> int:
        return choose_epochs(self.epochs, corpus_tokens, tokens_wanted=10**7, fewest=5)


@dataclass(frozen=True)
class FilterSettings:
    min_tokens: int = setting(0, "Drop texts with fewer tokens.", ge=0)
    max_tokens: int = setting(0, "Drop texts with more tokens; 0 for no limit.", ge=0)
    validation: float = setting(0.1, "Share of rows for validation.", gt=0, lt=1)
    test: float = setting(0.1, "Share of rows for testing.", gt=0, lt=1)
    window_days: int = setting(
        0, "Train on only this many days, up to the newest; 0 for all.", ge=0
    )
    folds: int = setting(
        0, "Folds of cross-validation, or 0 for one split. Small files get 3 or 5.", ge=0, le=20
    )


@dataclass(frozen=True)
class DescribeSettings:
    source: Literal["auto", "names", "mined"] = setting(
        "auto", "Describe labels by their `names`, by `mined` words, or (`auto`) by both."
    )
    # With few labels, ILF ranks stop words first: its divisor cannot tell them from other words.
    method: Literal["ilf", "tfidf", "log-odds"] = setting(
        "log-odds", "Ranks mined words: `log-odds`, `ilf` or `tfidf`."
    )
    k: int = setting(50, "Words in a mined description.", ge=1, le=1000)
    file: str = setting("", "A table of your own descriptions, which overrule the rest.")


@dataclass(frozen=True)
class ModelSettings:
    name: str = setting("auto", "A name from `lgda models`.")
    max_tokens: int = setting(WHOLE_TEXT, "The model reads this many tokens of a text.", ge=1)
    light: bool = setting(False, "One BiGRU layer in place of LGDA's or MSAPA's encoders.")
    hidden: int = setting(64, "Recurrent units in each direction.", ge=1, le=2048)
    attention: int = setting(64, "Width of the self-attention's hidden layer.", ge=1, le=4096)
    filters: int = setting(32, "Filters of each convolution width.", ge=1, le=2048)
    layers: int = setting(1, "Layers of a baseline's encoder, and of SGM's decoder.", ge=1, le=12)
    label_dim: int = setting(32, "Width of labels in SLEEC, DXML, LAHA and SGM.", ge=2, le=1024)
    positions: int = setting(100, "The tokens that EXAM reads.", ge=1, le=MAX_TOKENS_READ)
    learners: int = setting(5, "SLEEC's learners, or PfastreXML's trees.", ge=1, le=1000)
    # With few labels the graph is nearly complete, and unweighted walks say little.
    weighted_walks: bool = setting(True, "Walk the label graph by its counts (DXML, LAHA).")
    label_softmax: bool = setting(True, "Normalise the label attention over the tokens.")
    dropout: float = setting(0.2, "Dropout in the classifier.", ge=0, lt=1)
    embedding_dropout: float = setting(0.3, "Dropout on the word vectors.", ge=0, lt=1)
    word_dropout: float = setting(0.1, "Share of training tokens read as unknown.", ge=0, lt=1)


@dataclass(frozen=True)
class AutoSettings:
    """What `auto` blends. The data decides the first three, unless the user does."""

    sentence_encoder: str = setting(
        "", "A Hugging Face name, a folder, `probe` or `none`. If empty, the data chooses."
    )
    network: bool = setting(True, "Train the paper's network. Files with few rows a label don't.")
    characters: bool | Literal["auto"] = setting(
        "auto", "Give the linear model character n-grams; with `auto`, validation rows decide."
    )
    self_training: bool = setting(True, "Learn from unlabelled texts, where there are any.")


@dataclass(frozen=True)
class EncoderSettings:
    name: str = setting("", "A pretrained encoder: a Hugging Face name, or a folder.")
    epochs: Epochs = setting("auto", "Fine-tuning epochs; `auto` is 2 to 20, for 600 steps.")
    learning_rate: float = setting(0.0, "Peak learning rate; 0 goes by the encoder's width.", ge=0)
    chunks: int = setting(8, "The most chunks of a long text that an encoder reads.", ge=1, le=64)
    # The rest are the sentence encoder's. The data decides the last four, unless the user does.
    subwords: int = setting(256, "The most subwords in a sentence encoder's chunk.", ge=16, le=8192)
    rows: int = setting(0, "The most training rows that it learns from; 0 for all.", ge=0)
    tuning: Literal["none", "top", "all"] = setting(
        "none", "Which of its layers are fine-tuned: `none`, the `top` three, or `all`."
    )
    contrastive: bool = setting(False, "Tune it by a contrastive loss, as suits few rows a label.")
    attention: bool = setting(False, "Train the papers' attention on it.")


@dataclass(frozen=True)
class TrainSettings:
    seed: int = setting(0, "Seed of the weights, the batches and dropout.", ge=0, lt=2**32)
    epochs: Epochs = setting("auto", "The most epochs; `auto` is 3 to 30, by the corpus's size.")
    batch_size: int = setting(32, "Texts in a batch.", ge=1)
    learning_rate: float = setting(0.002, "The initial learning rate.", gt=0)
    optimizer: Literal["adam", "adamw", "rmsprop", "sgd"] = setting(
        "adam", "`adam`, `adamw`, `rmsprop` or `sgd`."
    )
    weight_decay: float = setting(0.0, "L2 weight decay; `adamw` spares the word vectors.", ge=0)
    vector_epsilon: float = setting(
        1e-8, "The optimiser's epsilon for word vectors. More slows rare words.", gt=0
    )
    warm_up: int = setting(0, "Steps of linear learning-rate warm-up.", ge=0)
    freeze_vectors: bool = setting(False, "Leave the word vectors as they start.")
    clip: float = setting(2.0, "Clip the gradient to this norm.", gt=0)
    max_tokens: int = setting(400, "A network's training texts are cut here.", ge=1)
    validate_every: int = setting(1000, "About the most batches between validations.", ge=1)
    patience: int = setting(3, "Stop after this many validations without gain.", ge=1)
    vector_scale: float = setting(
        0.3, "Centre the starting word vectors and give them this spread; 0 leaves them.", ge=0
    )
    average: bool = setting(True, "Keep a moving average of the weights, and use that.")
    adversarial: float = setting(
        0.0, "L2 norm of the word vectors' perturbation in adversarial training; 0 for none.", ge=0
    )
    optimize: str = setting("auto", "The metric that selection and the decision rule optimise.")
    decision: Literal["tuned", "plain"] = setting(
        "tuned", "A decision rule `tuned` on the validation rows, or the `plain` one."
    )
    precision: Literal["auto", "float32", "bfloat16"] = setting(
        "auto", "`float32` or `bfloat16`; `auto` takes the latter where the hardware has it."
    )


@dataclass(frozen=True)
class Settings:
    read: ReadSettings = ReadSettings()
    tokenize: TokenizeSettings = TokenizeSettings()
    filter: FilterSettings = FilterSettings()
    embed: EmbedSettings = EmbedSettings()
    describe: DescribeSettings = DescribeSettings()
    model: ModelSettings = ModelSettings()
    auto: AutoSettings = AutoSettings()
    encoder: EncoderSettings = EncoderSettings()
    train: TrainSettings = TrainSettings()


def choose_epochs(chosen: Epochs, corpus_tokens: int, *, tokens_wanted: int, fewest: int) -> int:
    """Resolve `auto` to the epochs that read about `tokens_wanted` tokens, up to 30."""
    if chosen != "auto":
        return chosen
    return min(max(round(tokens_wanted / corpus_tokens), fewest), 30)
