import io
import json
import random
from functools import cache

import pytest
import torch

WORDS = ["el", "gato", "perro", "come", "pan", "cão", "pão", "casa", "verde", "livro"]
SHAPE = {
    "d_model": 16,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 16,
    "decoder_ffn_dim": 16,
    "max_position_embeddings": 64,
    "init_std": 0.3,
}


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Gives the folder of an untrained opus, opus-many, nllb, m2m, mbart or madlad model."""
    transformers = pytest.importorskip("transformers", minversion="5")
    sentencepiece = pytest.importorskip("sentencepiece")
    root, chance, spm = tmp_path_factory.mktemp("tiny"), random.Random(0), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(" ".join(chance.sample(WORDS, 4)) for _ in range(50)),
        model_writer=spm,
        model_type="word",
        vocab_size=len(WORDS) + 3,
        num_threads=1,
        minloglevel=2,
    )
    (root / "spm").write_bytes(spm.getvalue())
    pieces = [f"▁{word}" for word in WORDS]
    specials = ["<s>", "<pad>", "</s>", "<unk>"]

    def numbered(tokens):
        return {token: index for index, token in enumerate(tokens)}

    def vocabulary(tokens):
        (root / "vocab.json").write_text(json.dumps(numbered(tokens)))
        return str(root / "vocab.json")

    def opus(tags):
        tokens, spm = ["</s>", "<unk>", *tags, *pieces, "<pad>"], str(root / "spm")
        pad = len(tokens) - 1
        ids = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": 0}
        config = transformers.MarianConfig(vocab_size=len(tokens), **ids, **SHAPE)
        tokenizer = transformers.MarianTokenizer(spm, spm, vocabulary(tokens))
        return tokenizer, transformers.MarianMTModel(config)

    def multilingual(tokenizer, size):
        config = transformers.M2M100Config(vocab_size=size, **SHAPE)
        return tokenizer, transformers.M2M100ForConditionalGeneration(config)

    def nllb():
        merges = list(dict.fromkeys((p[:i], p[i]) for p in pieces for i in range(1, len(p))))
        parts = sorted({part for a, b in merges for part in (a, b, a + b)})
        tokenizer = transformers.NllbTokenizer(numbered([*specials, *parts]), merges)
        return multilingual(tokenizer, len(tokenizer) + 2)

    def m2m():
        file = vocabulary([*specials, *pieces])
        tokenizer = transformers.M2M100Tokenizer(file, str(root / "spm"))
        return multilingual(tokenizer, max(tokenizer.lang_code_to_id.values()) + 9)

    scored = [(piece, -1.0) for piece in ["▁", *pieces]]

    def mbart():
        tokenizer = transformers.MBart50Tokenizer([(name, 0.0) for name in specials[1:]] + scored)
        shape = SHAPE | {"scale_embedding": True, "decoder_start_token_id": 2}
        config = transformers.MBartConfig(vocab_size=len(tokenizer), **shape)
        return tokenizer, transformers.MBartForConditionalGeneration(config)

    def madlad():
        """Unlike T5, it starts from <unk>, pads with <s>, and has an output layer of its own."""
        tags = ["<2es>", "<2pt>", "<2zh>", "<2zh_Hant>", "<2CA>", "<2translate>"]
        entries = [(name, 0.0) for name in ("<unk>", "<s>", "</s>", *tags)] + scored
        tokenizer = transformers.T5Tokenizer(entries, pad_token="<s>", extra_ids=0)
        config = transformers.T5Config(
            vocab_size=len(entries),
            d_model=16,
            d_kv=8,
            d_ff=16,
            num_heads=2,
            decoder_start_token_id=0,
            pad_token_id=1,
            eos_token_id=2,
            num_layers=1,
            feed_forward_proj="gated-gelu",
            tie_word_embeddings=False,
        )
        network = transformers.T5ForConditionalGeneration(config)
        network.lm_head.weight = torch.nn.Parameter(0.3 * torch.randn(len(entries), 16))
        return tokenizer, network

    @cache
    def folder(kind):
        torch.manual_seed(0)
        makers = {
            "opus": lambda: opus([]),
            "opus-many": lambda: opus([">>por<<", ">>glg<<"]),
            "nllb": nllb,
            "m2m": m2m,
            "mbart": mbart,
            "madlad": madlad,
        }
        for part in makers[kind]():
            part.save_pretrained(root / kind)
        return root / kind

    return folder
