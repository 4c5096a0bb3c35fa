"""JUDGE in ``score``, ``combine`` and Python."""

import numpy as np
import pytest

import nmtsmt
from nmtsmt import InputError, NBest, Scorer

from ..mock_llm import completion, shown

JUDGE = "JUDGE,model=m"


def test_each_pair_is_judged_once_and_no_score_is_missing_not_zero(server, tmp_path, caplog):
    answers = {"a": "Score: 90", "b": "It depends.", "c": completion("8", "length"), "d": "0"}
    server.reply = lambda body: answers[shown(body)["translation"]]
    scorer = Scorer.load(features=[JUDGE], languages="es-en", endpoints={"JUDGE": server.url})
    nbest = NBest.from_lists([[*"abcda", ""], ["a"], ["", "a"]])
    nmtsmt.write_nbest(tmp_path / "list", [scorer.score(nbest, ["x", "x", " "])])
    scores = nmtsmt.read_nbest(tmp_path / "list").feature("JUDGE")[:, 0]
    np.testing.assert_equal(scores, [90, np.nan, np.nan, 0, 90, 0, 90, 100, 0])
    assert len(server.bodies) == 4 and "without one score from 0 to 100" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"endpoints": None}, "no endpoint for the LLM of JUDGE"),
        ({"languages": None}, "JUDGE needs the languages"),
        ({"languages": "src-tgt"}, "which language 'src' is"),
        ({"features": ["JUDGE"]}, "model: Field required"),
        ({"features": [JUDGE, "JUDGE,model=n"]}, "two features called JUDGE"),
        ({"features": ["REPEATS"]}, "nothing called JUDGE needs an endpoint"),
    ],
)
def test_what_is_lacking_is_named(server, options, message):
    given = {"features": [JUDGE], "languages": "es-en", "endpoints": {"JUDGE": server.url}}
    with pytest.raises(InputError, match=message):
        Scorer.load(**given | options)


def test_score_counts_its_requests_and_can_leave_fields_out(server, call, tmp_path):
    server.reply = lambda _: "50"
    nmtsmt.write_nbest(tmp_path / "list", [NBest.from_lists([["a", "b", "a"]])])
    (tmp_path / "source").write_text("x\n")
    command = ["score", "--nbest", "list", "--source", "source", "--lang", "es-en"]
    judged = [*command, "--feature", f"{JUDGE},max_tokens=null,temperature=null"]
    judged += ["--endpoint", f"JUDGE={server.url}"]
    assert call(*judged, "--dry-run").stdout == "JUDGE: 2 requests to send\n" and not server.bodies
    assert call(*judged).stdout.count("JUDGE= 50") == 3
    assert [set(body) for body in server.bodies] == [{"model", "messages"}] * 2
    assert call(*judged, "--dry-run").stdout == "JUDGE: 0 requests to send, and 2 cached\n"
    assert "--dry-run has no effect" in call(*command[:-2], "--dry-run").stderr


def test_a_combiner_follows_its_judges_and_holds_no_address(server, call, tmp_path):
    rng = np.random.default_rng(0)
    words = ["cat", "dog", "bird", "fish", "tree", "road", "lamp", "door", "book", "rain", "hill"]
    right = [" ".join(rng.choice(words, 6, replace=False)) for _ in range(40)]
    wrong = [" ".join([*line.split()[:4], *rng.permutation(["moon", "star"])]) for line in right]
    lucky = rng.random(40) < 0.5
    files = {"source": [line[::-1] for line in right], "ref": right}
    files |= {"a": np.where(lucky, right, wrong), "b": np.where(lucky, wrong, right)}
    for name, lines in files.items():
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines))
    server.reply = lambda b: (
        "?" if b["model"] == "n" and len(server.bodies) % 2 else
        "90" if shown(b)["translation"] in right else "20"
    )  # fmt: skip
    inputs = ["--systems", "a", "b", "--source", "source", "--no-checks"]
    endpoints = ["--endpoint", f"JUDGE={server.url}", "--endpoint", f"JUDGE_2={server.url}"]
    fit = [
        "combine",
        "fit",
        *inputs,
        "--ref",
        "ref",
        "--lang",
        "es-en",
        "--out",
        "m",
        "--no-report",
    ]
    fit += ["--feature", JUDGE, "--feature", "JUDGE,model=n", *endpoints]
    counted = call(*fit, "--dry-run").stdout
    assert counted == "JUDGE: 80 requests to send\nJUDGE_2: 80 requests to send\n"
    assert not (tmp_path / "m").exists() and not server.bodies
    assert call(*fit).returncode == 0 and len(server.bodies) == 160
    assert "127.0.0.1" not in (tmp_path / "m/combiner.json").read_text()

    apply = ["combine", "apply", *inputs, "--model", "m"]
    assert "calls no address by itself" in call(*apply).stderr
    assert (
        "JUDGE: 0 requests to send, and 80 cached" in call(*apply, *endpoints, "--dry-run").stdout
    )
    assert call(*apply, *endpoints).stdout.splitlines() == right
    systems = {name: files[name].tolist() for name in "ab"}
    with pytest.raises(InputError, match="no endpoint for the LLM of JUDGE"):
        nmtsmt.Combiner.load(tmp_path / "m").apply(systems, files["source"])
    urls = dict.fromkeys(("JUDGE", "JUDGE_2"), server.url)
    combiner = nmtsmt.Combiner.load(tmp_path / "m", endpoints=urls)
    assert combiner.apply(systems, files["source"], checks=False) == right
    assert len(server.bodies) == 160
