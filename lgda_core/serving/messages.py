"""The bodies of requests and responses. The class names are public, in the OpenAPI schema."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from lgda_core.settings.schema import ExplainMethod

MAX_TEXTS = 1_000
MAX_BODY_BYTES = 5_000_000
_LONGEST_LABEL = 10_000
_VERSION = Field(None, description="The registered version that answered.")


class Question(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, json_schema_extra={"examples": [{"text": "Broke in a week"}]}
    )

    text: str | None = Field(None, description="One text.")
    texts: list[str] | None = Field(None, description=f"Up to {MAX_TEXTS:,} texts.")
    precision: float | None = Field(
        None, gt=0, lt=1, description="Adds `accepted`, for a target precision such as 0.95."
    )
    per_label: bool = Field(False, description="Each predicted label must meet `precision`.")
    top: int | None = Field(None, ge=1, description="Adds `top`, this many likeliest labels.")
    unfamiliar: bool = Field(False, description="Adds `familiarity` and `unfamiliar`.")

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if (self.text is None) == (self.texts is None):
            raise ValueError("give either `text` or `texts`, but not both")
        return self


class Prediction(BaseModel):
    prediction: str | list[str]
    confidence: float
    probabilities: dict[str, float] = Field(description="With over 1,000 labels, those of `top`.")
    prediction_name: str | list[str] | None = None
    accepted: bool | None = None
    accepted_label: str | None = None
    accepted_name: str | None = None
    top: list[str] | None = None
    top_names: list[str] | None = None
    top_probabilities: list[float] | None = None
    familiarity: float | None = None
    unfamiliar: bool | None = None


class OneAnswer(Prediction):
    version: int | None = _VERSION


class ManyAnswers(BaseModel):
    predictions: list[Prediction]
    version: int | None = _VERSION


class ExplainQuestion(BaseModel):
    model_config = Question.model_config

    text: str
    label: str | None = Field(
        None, max_length=_LONGEST_LABEL, description="Explain this label, and not the prediction."
    )
    method: ExplainMethod = "auto"


class Word(BaseModel):
    start: int = Field(description="In Unicode code points, from 0.")
    end: int
    word: str
    weight: float = Field(description="Positive if the word speaks for the label.")


class Passage(BaseModel):
    start: int
    end: int
    weight: float


class LabelEvidence(BaseModel):
    label: str
    name: str | None = None
    probability: float
    words: list[Word]


class Evidence(BaseModel):
    prediction: str | list[str]
    confidence: float
    prediction_name: str | list[str] | None = None
    method: str
    words: list[Word]
    passages: list[Passage]
    labels: list[LabelEvidence]
    version: int | None = _VERSION


class Health(BaseModel):
    status: str
    registry: str | None = Field(None, description="`ok` or `failing`, if an alias is followed.")


class ModelFacts(BaseModel):
    name: str
    version: int | None
    model: str
    parts: list[str]  # The ensemble's members.
    task: str
    labels: list[str]
    training_rows: int
    max_texts: int = MAX_TEXTS
    max_body_bytes: int = MAX_BODY_BYTES
    max_work_seconds: float
