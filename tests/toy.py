"""Japanese-English text, and an encoder for it."""

import random

import pytest

NOUNS = {"猫": "cat", "犬": "dog", "鳥": "bird", "馬": "horse", "先生": "teacher", "医者": "doctor"}
ADJECTIVES = {"白い": "white", "黒い": "black", "若い": "young", "強い": "strong"}
VERBS = {"見る": "sees", "探す": "seeks", "呼ぶ": "calls"}


@pytest.fixture(scope="session")
def toy_pairs():
    """Distinct Japanese-English pairs, in a fixed random order."""
    phrases = [(a + n, f"{ADJECTIVES[a]} {NOUNS[n]}") for a in ADJECTIVES for n in NOUNS]
    pairs = [
        (f"{first[0]}は{second[0]}を{verb}。", f"The {first[1]} {VERBS[verb]} a {second[1]}.")
        for first in phrases
        for second in phrases
        for verb in VERBS
    ]
    random.Random(0).shuffle(pairs)
    return pairs


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """The folder of a tiny BERT with random weights, which knows the toy English words."""
    transformers = pytest.importorskip("transformers", reason='needs pip install ".[wmt23]"')
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    english = [word for words in (NOUNS, ADJECTIVES, VERBS) for word in words.values()]
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "The", "a", ".", "um", *english]
    backend = Tokenizer(models.WordLevel({w: i for i, w in enumerate(words)}, "[UNK]"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    backend.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]",
        pair="[CLS] $A [SEP] $B:1 [SEP]:1",
        special_tokens=[("[CLS]", 2), ("[SEP]", 3)],
    )
    folder = tmp_path_factory.mktemp("tiny-bert")
    names = ["input_ids", "token_type_ids", "attention_mask"]
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token="[PAD]", model_input_names=names
    ).save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(words),
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=24,
        max_position_embeddings=40,
        initializer_range=0.2,
    )
    transformers.BertModel(config).save_pretrained(folder)
    return folder
