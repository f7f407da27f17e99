"""Real transformers of a tiny size and random weights, saved as Hugging Face publishes them."""

import torch

from tests.corpus import FILLER, MARKS, TAG_MARKS

QUICK_ENCODER = {"encoder.epochs": 20, "encoder.learning_rate": 0.003}
# RoBERTa's order, in which padding is not 0 as ours is.
_SPECIAL = {"cls_token": "<s>", "pad_token": "<pad>", "sep_token": "</s>", "unk_token": "<unk>"}


def write_encoder(folder, kind="bert", layers=2):
    from tokenizers import Tokenizer, models, pre_tokenizers, processors
    from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

    marks = [word for words in (MARKS | TAG_MARKS).values() for word in words]
    ids = {word: index for index, word in enumerate([*_SPECIAL.values(), *FILLER, *marks])}
    tokenizer = Tokenizer(models.WordLevel(ids, unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 0))
    wrapped = PreTrainedTokenizerFast(tokenizer_object=tokenizer, model_max_length=62, **_SPECIAL)
    wrapped.save_pretrained(folder)

    config = AutoConfig.for_model(
        kind,
        vocab_size=len(ids),
        hidden_size=32,
        intermediate_size=32,
        num_hidden_layers=layers,
        num_attention_heads=2,
        max_position_embeddings=64,
        pad_token_id=1,
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        AutoModel.from_config(config).save_pretrained(folder)
    return folder
