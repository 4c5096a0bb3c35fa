"""Has unbabel-comet write a checkpoint with random weights, and score all pairs with it.

Run in an environment with unbabel-comet, as: mbr_comet_peer.py JOB.json FOLDER. The job gives
"settings" (the model's), "source" and "texts". The answer is JSON on standard output.
"""

import json
import sys
from pathlib import Path
from time import perf_counter

import pytorch_lightning as lightning
import torch
from comet import load_from_checkpoint
from comet.models import RegressionMetric
from pytorch_lightning.core.saving import save_hparams_to_yaml


def write_checkpoint(settings: dict, folder: Path, kind: type = RegressionMetric) -> Path:
    torch.manual_seed(0)
    model = kind(load_pretrained_weights=False, **settings)
    if model.layerwise_attention:
        for parameter in model.layerwise_attention.parameters():
            torch.nn.init.uniform_(parameter, 0.3, 2)
    trainer = lightning.Trainer(accelerator="cpu", logger=False)
    trainer.strategy.connect(model)
    checkpoint = folder / "checkpoints" / "model.ckpt"
    trainer.save_checkpoint(checkpoint)
    save_hparams_to_yaml(folder / "hparams.yaml", dict(model.hparams))
    return checkpoint


@torch.inference_mode()
def score_pairs(model: RegressionMetric, source: str, texts: list[str]) -> list[list[float]]:
    """Each sentence is encoded once here too; the estimator is unbabel-comet's."""

    def encode(sentences: list[str]) -> torch.Tensor:
        tokens = model.encoder.prepare_sample(sentences)
        return model.get_sentence_embedding(tokens["input_ids"], tokens["attention_mask"])

    vectors = encode(texts)
    sources = encode([source]).expand_as(vectors)
    return [model.estimate(sources, h.expand_as(vectors), vectors).score.tolist() for h in vectors]


if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_text())
    model = load_from_checkpoint(write_checkpoint(job["settings"], Path(sys.argv[2]))).eval()
    start = perf_counter()
    scores = score_pairs(model, job["source"], job["texts"])
    print(json.dumps({"seconds": perf_counter() - start, "scores": scores}))
