"""Has unbabel-comet or MetricX write checkpoints with random weights, and score pairs with them.

Run in that program's environment, as: qe_agreement_peer.py comet|metricx JOB.json. The job gives
"models" by name, and "pairs". Each model has a folder beside the job, which gets its scores.json.
"""

import json
import sys
from contextlib import chdir
from pathlib import Path

import torch


def comet_scores(model: list, pairs: list[list[str]]) -> list[float]:
    from comet import load_from_checkpoint
    from comet.models import str2model
    from mbr_comet_peer import write_checkpoint

    kind, settings = model
    settings = {"pretrained_model": "encoder", "hidden_sizes": [24, 12], **settings}
    loaded = load_from_checkpoint(write_checkpoint(settings, Path.cwd(), str2model[kind]))
    samples = [{"src": source, "mt": hypothesis} for source, hypothesis in pairs]
    return loaded.predict(samples, batch_size=4, gpus=0, progress_bar=False).scores


def metricx_scores(model: dict, pairs: list[list[str]]) -> list[float]:
    import datasets
    from metricx24 import models, predict

    torch.manual_seed(0)
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2}
    network = models.MT5ForRegression(models.MT5Config(**sizes, **model["config"])).eval()
    # Put the scores around the middle of the range that they are clipped to.
    states = []
    network.lm_head.register_forward_pre_hook(lambda _, inputs: states.append(inputs[0][:, 0]))
    with torch.no_grad():
        network(torch.randint(3, 30_000, (16, 30)))
        mean = states[0].mean(0)
        network.lm_head.weight[250089] = 12 * mean / mean.square().sum()
    network.save_pretrained(".", **model["saving"])
    Path("tokenizer_config.json").write_text('{"extra_ids": 0}')
    rows = ({"source": source, "hypothesis": text, "reference": ""} for source, text in pairs)
    Path("in.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    datasets.config.HF_DATASETS_CACHE = Path("cache").absolute()
    datasets.config.HF_DATASETS_OFFLINE = True
    options = "--tokenizer . --model_name_or_path . --max_input_length 1536 --batch_size 1 --qe"
    sys.argv[1:] = [*options.split(), "--input_file", "in.jsonl", "--output_file", "./out.jsonl"]
    predict.main()
    return [json.loads(line)["prediction"] for line in Path("out.jsonl").read_text().splitlines()]


if __name__ == "__main__":
    score = {"comet": comet_scores, "metricx": metricx_scores}[sys.argv[1]]
    file = Path(sys.argv[2]).absolute()
    job = json.loads(file.read_text())
    for name, model in job["models"].items():
        with chdir(file.parent / name):
            Path("scores.json").write_text(json.dumps(score(model, job["pairs"])))
