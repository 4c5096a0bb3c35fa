"""Compare COMET's pairwise scores and their cost with unbabel-comet's.

    python benchmarks/mbr_comet.py OUTPUTS --comet-python PEERS/bin/python

The model has COMET-22's tokeniser, width and estimator, but two encoder layers and random
weights. OUTPUTS is as for mbr_speed.py. Loading is left out of both times.
"""

import argparse
import json
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
from huggingface_hub import snapshot_download
from mbr_speed import make_lists, timed

from nmtsmt.core.cpus import available_cpus
from nmtsmt.selection.mbr.comet import CometUtility
from nmtsmt.selection.mbr.utility import UtilitySettings

PEER = Path(__file__).with_name("mbr_comet_peer.py")
AWKWARD = ["", " two  spaces ", "猫が窓辺で眠る。", "ｆｕｌｌ\u00a0ﬁ cafe\u0301 😀", "a <s> b\tc"]


def write_encoder(folder: Path) -> None:
    files = ["config.json", "tokenizer*.json", "sentencepiece.bpe.model"]
    snapshot_download("FacebookAI/xlm-roberta-base", allow_patterns=files, local_dir=folder)
    sizes = {
        "hidden_size": 1024,
        "num_attention_heads": 16,
        "intermediate_size": 4096,
        "num_hidden_layers": 2,
    }
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | sizes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("outputs", type=Path)
    parser.add_argument("--comet-python", required=True)
    parser.add_argument("--candidates", type=int, default=128)
    parser.add_argument("--threads", type=int, default=available_cpus())
    args = parser.parse_args()
    [texts] = make_lists(args.outputs, 1, args.candidates - len(AWKWARD))
    texts += AWKWARD
    source = "これは原文です。"
    with tempfile.TemporaryDirectory() as folder:
        encoder, job = Path(folder, "encoder"), Path(folder, "job.json")
        write_encoder(encoder)
        settings = {
            "pretrained_model": str(encoder),
            "layer_transformation": "sparsemax",
            "layer_norm": False,
        }
        job.write_text(json.dumps({"settings": settings, "source": source, "texts": texts}))
        peer = json.loads(timed([args.comet_python, PEER, job, folder], args.threads)[1])
        utility = CometUtility(UtilitySettings(model=folder, threads=args.threads))
        start = perf_counter()
        scores = utility.pairwise(texts, texts, source) / 100
        seconds = perf_counter() - start
    print(f"{len(texts)} candidates, {args.threads} threads")
    print(f"unbabel-comet: {peer['seconds']:.1f} s; nmtsmt: {seconds:.1f} s")
    print(
        f"largest difference {np.abs(scores - peer['scores']).max():.1e}, "
        f"in scores with a standard deviation of {scores.std():.1e}"
    )


if __name__ == "__main__":
    main()
