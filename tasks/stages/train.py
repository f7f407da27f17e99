"""The train stage: it has the members trained, and then blends and calibrates them."""

from functools import partial

from prefect import State

from lgda.tasks.cache.keys import pick, stage_key
from lgda.tasks.runtime.pools import pool_of, run_on_pool
from lgda.tasks.stages.members import ENCODERS, Members, inputs_of
from lgda.tasks.stages.prepare import tokenizer_settings
from lgda.tasks.stages.remote import send_data
from lgda.tasks.stages.run import stage
from lgda_core.artifacts import TrainedModel
from lgda_core.personal_data import redaction
from lgda_core.training.data import TrainingData
from lgda_core.training.members.table import members_of


@stage
def train(members: Members, data: TrainingData) -> State[TrainedModel]:
    cache = members.cache
    # The model folder holds these two, whichever members it has.
    inputs = {
        "vocabulary": data.words.digest(data.words.vocabulary),
        "descriptions": data.descriptions.digest(data.descriptions.table),
    }
    for kind in members_of(data.settings):
        inputs |= inputs_of(kind, data)
    settings = pick(data.settings, "model", "auto", "encoder", "train", without=ENCODERS)
    # The model folder keeps these, to read new texts as it read its own.
    settings |= tokenizer_settings(data.tokenizer) | {"read.text": data.text_columns}
    if data.redacted_kinds:
        settings |= {"read.redact": data.redacted_kinds, "redaction rules": redaction.RULES}
    key = stage_key("train", settings, inputs)

    if (pool := pool_of(members.device)) and not cache.has(key):
        order: dict[str, object] = {
            "materials": send_data(data, cache.store),
            "data_set": cache.experiment,
        }
        order["redo"] = "train" in cache.redo
        cache.delegate(TrainedModel, key, partial(run_on_pool, pool, order))
        return cache.result(key)
    with cache.entry(TrainedModel, key) as draft:
        if draft:
            from lgda_core.selection.assemble import assemble_model

            trained, left_out = members.train(data)
            draft.report = assemble_model(data, trained, draft.out, left_out)
    return cache.result(key)
