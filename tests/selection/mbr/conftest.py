import string
from types import SimpleNamespace

import pytest


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """On tiny models, torch's threads only wait for each other."""
    monkeypatch.setattr("nmtsmt.selection.mbr.decision.available_cpus", lambda: 1)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """A tiny XLM-R with random weights and a tokeniser of letters, saved in a folder."""
    transformers = pytest.importorskip("transformers", reason='needs pip install ".[hf]"')
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    pieces = [(piece, -1.0) for piece in [*special, "▁", *string.ascii_letters, "."]]
    backend = Tokenizer(models.Unigram(pieces, unk_id=3))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    backend.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    folder = tmp_path_factory.mktemp("encoder")
    backend.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(
        '{"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": "<pad>"}'
    )
    torch.manual_seed(0)
    config = transformers.XLMRobertaConfig(
        vocab_size=len(pieces),
        hidden_size=16,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=24,
        max_position_embeddings=44,
        initializer_range=0.4,
    )
    model = transformers.XLMRobertaModel(config).eval()
    model.save_pretrained(folder)

    @torch.no_grad()
    def hidden_states(text, limit):
        """One sentence alone, without padding: [layers, tokens, width]."""
        ids = backend.encode(text).ids
        ids = ids if len(ids) <= limit else [*ids[: limit - 1], 2]
        return torch.cat(model(torch.tensor([ids]), output_hidden_states=True).hidden_states)

    return SimpleNamespace(folder=folder, model=model, hidden_states=hidden_states)
