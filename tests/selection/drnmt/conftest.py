import random
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def lists(tmp_path_factory, toy_pairs):
    """Uneven lists whose source is its own reference. A hypothesis has some words spoilt."""
    folder, chance = tmp_path_factory.mktemp("lists"), random.Random(1)
    files = {}
    for name, pairs in {"train": toy_pairs[:96], "dev": toy_pairs[96:126]}.items():
        lines, rows = [english for _, english in pairs], []
        for index, line in enumerate(lines):
            for spoilt in chance.sample(range(5), 1 + index % 5):
                words = line.split()
                for place in chance.sample(range(len(words)), spoilt):
                    words[place] = "um"
                score = -chance.random()
                rows.append(f"{index} ||| {' '.join(words)} ||| F0= {score} ||| {score}\n")
        (folder / f"{name}.txt").write_text("".join(f"{line}\n" for line in lines))
        (folder / f"{name}.nbest").write_text("".join(rows))
        files[name] = (folder / f"{name}.nbest", folder / f"{name}.txt", [folder / f"{name}.txt"])
    return SimpleNamespace(**files)
