"""Recipes with an LLM as generator and as judge: on a mock server, and on a real one."""

import os
import shutil

import numpy as np
import pytest

import nmtsmt
from nmtsmt import InputError
from nmtsmt.llm.connection import Connection
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.run import dry_run, estimate
from nmtsmt.recipes.summary import print_summary

from ..mock_llm import shown

KEY = "sk-test-0123456789"
LOCAL = "http://127.0.0.1:1/v1"
"""For recipes that are only read."""


def lines(path):
    return list(nmtsmt.read_lines(path))


def settings_for(url, data, model="m", **more):
    llm = {"url": url, "model": model, **more}
    keys = {"data.dir": data, "llm.gpt": llm | {"samples": 3}, "judge": llm, "selectors": "kbmira"}
    return keys | {"rerank.features": "LEN,JUDGE", "rerank.ablation_seeds": 1}


@pytest.fixture
def settings(server, data, monkeypatch):
    """The model's samples are right, its own choice is not, and only its judge can tell."""
    pairs = (
        zip(lines(data / f"{n}.es"), lines(data / f"{n}.pt"), strict=True) for n in ("dev", "test")
    )
    known = dict(pair for own in pairs for pair in own)

    def reply(body):
        if isinstance(text := shown(body), str):
            return known[text] if "seed" in body else known[text].replace(" um ", " uma ")
        return "95" if known[text["source"]] == text["translation"] else "40"

    server.reply = reply
    monkeypatch.setenv("TEST_KEY", KEY)
    return settings_for(server.url, data, key_env="TEST_KEY")


def test_a_run_is_counted_paid_for_once_and_leaves_no_key_or_address(
    server, settings, data, tmp_path, run_inline, call, monkeypatch, capsys
):
    work, sources = tmp_path / "work", lines(data / "test.es")
    distinct = len({*sources, *lines(data / "dev.es")} - {""})
    with monkeypatch.context() as patch:
        patch.delenv("TEST_KEY")
        assert sorted(estimate("outside", work, settings).calls) == [
            "JUDGE: up to 66 requests to send",
            f"gpt: {3 * distinct} requests to send",
        ]
    assert not server.bodies and not work.exists()

    results = run_inline("outside", work, settings)
    assert len(server.bodies) == 5 * distinct
    assert results["systems"]["kbmira"]["test"]["bleu"] == pytest.approx(100)
    assert results["systems"]["gpt"]["test"]["bleu"] < 80
    for file in (path for path in tmp_path.rglob("*") if path.is_file()):
        assert not any(word.encode() in file.read_bytes() for word in (KEY, "TEST_KEY", server.url))

    assert all(": 0 requests" in line for line in estimate("outside", work, settings).calls)
    other = settings | {"judge": settings["judge"] | {"model": "other"}}
    assert f"JUDGE: {2 * distinct} requests to send" in estimate("outside", work, other).calls
    print_summary(results, work)
    assert "--endpoint gpt=URL --endpoint JUDGE=URL <" in capsys.readouterr().out
    run_inline("outside", tmp_path / "again", settings | {"report": False})
    command = ["translate", "--model", shutil.copytree(work / "model", tmp_path / "model")]
    assert "--endpoint gpt=URL --endpoint JUDGE=URL" in call(*command, stdin="a").stderr
    command += ["--endpoint", f"gpt={server.url}", "--endpoint", f"JUDGE={server.url}"]
    output = call(*command, stdin="\n".join(sources)).stdout
    assert output.splitlines() == lines(data / "test.pt")
    assert call(*command, "--dry-run", stdin="Una frase nueva.").stdout == (
        "gpt: 3 requests to send\nJUDGE: up to 3 requests to send\n"
    )
    assert "JUDGE has no effect" in call(*command, "--system", "gpt", stdin=sources[0]).stderr
    nbest = nmtsmt.read_nbest(work / "nbest/test.nbest.gz")
    scored = nmtsmt.Scorer.load(work / "model", endpoints={"JUDGE": server.url}).score(
        nbest, sources
    )
    np.testing.assert_equal(scored.feature("JUDGE"), nbest.feature("JUDGE"))
    assert len(server.bodies) == 5 * distinct

    with pytest.raises(InputError, match="calls no address by itself"):
        nmtsmt.Scorer.load(work / "model")
    with pytest.raises(InputError, match="needs an LLM's endpoint"):
        dry_run("outside", work, {"data.dir": data, "outside.a.model": work / "model"})


def test_a_run_ends_though_the_judge_has_no_score_for_a_whole_set(
    server, settings, data, tmp_path, run_inline
):
    for language in ("es", "pt"):
        (data / f"test.{language}").write_text(f"{lines(data / f'test.{language}')[0]}\n")
    reply, unjudged = server.reply, [*lines(data / "test.es"), lines(data / "dev.es")[0]]
    server.reply = lambda b: (
        "Hm." if "judge" in str(b) and shown(b)["source"] in unjudged else reply(b)
    )
    results = run_inline("outside", tmp_path / "work", settings | {"selectors": "kbmira,learned"})
    assert results["systems"]["kbmira"]["dev"]["bleu"] > results["systems"]["gpt"]["dev"]["bleu"]
    assert nmtsmt.ablate_run(tmp_path / "work", seeds=1).ablations


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["llm.a.url=https://me:secret@llm.invalid"], "llm.a.url: the address cannot hold"),
        (["llm.a.api_key=secret"], "llm.a: a key is read only from the environment"),
        (["llm.a.key_env=sk-secret"], "not the key itself"),
        (["llm.a.url=null"], "llm.a.url has no value"),
        (["llm.a.top_p=0.9"], "top_p has no effect on one sample"),
        (["llm.a.samples=2", "llm.a.temperature=0"], "all samples would be equal"),
        (["rerank.features=JUDGE"], "JUDGE needs judge.url and judge.model"),
        ([f"judge.url={LOCAL}", "judge.model=m"], "judge.url has no effect"),
        (["outside.A.command=cat"], "llm.a has the name of another system"),
    ],
)
def test_bad_keys_are_refused_without_repeating_a_secret(overrides, message):
    with pytest.raises(InputError, match=message) as error:
        load_recipe("outside", [f"llm.a.url={LOCAL}", "llm.a.model=m", *overrides])
    assert "secret" not in str(error.value)


def test_an_llm_is_not_paid_to_make_drnmts_training_lists(data, tmp_path):
    with pytest.raises(InputError, match="DrNMT needs a generator"):
        dry_run("outside", tmp_path, settings_for(LOCAL, data) | {"selectors": "kbmira,drnmt"})


@pytest.mark.skipif(
    not os.environ.get("NMTSMT_TEST_LLM_URL"),
    reason="needs a real server in NMTSMT_TEST_LLM_URL; see docs/contributing.md",
)
def test_a_real_server_generates_and_judges_and_a_second_run_asks_nothing(
    llm_cache, tmp_path, run_inline, monkeypatch
):
    sets = {
        "dev.es": "El gato duerme en la casa.\n\nTengo 3 libros. Me gusta leer.\n",
        "dev.en": "The cat sleeps in the house.\n\nI have 3 books. I like to read.\n",
        "test.es": "El perro come pan.\nHaga clic en %s.\n",
        "test.en": "The dog eats bread.\nClick on %s.\n",
    }
    (data := tmp_path / "data").mkdir()
    for name, text in sets.items():
        (data / name).write_text(text)
    sent, post = [], Connection._post

    def recorded(self, body):
        sent.append((shown(body), result := post(self, body)))
        return result

    monkeypatch.setattr(Connection, "_post", recorded)
    url, model = (
        os.environ["NMTSMT_TEST_LLM_URL"],
        os.environ.get("NMTSMT_TEST_LLM_MODEL", "smollm2"),
    )
    key = {"key_env": "NMTSMT_TEST_LLM_KEY"} if "NMTSMT_TEST_LLM_KEY" in os.environ else {}
    settings = settings_for(url, data, model, max_tokens=32, parallel=2, **key) | {"target": "en"}

    first = run_inline("outside", tmp_path / "first", settings)
    assert (
        first["systems"]["gpt"]["dev"]["chrf"] > 20 and (tmp_path / "first/report.html").is_file()
    )
    assert "%s" in lines(tmp_path / "first/outputs/combined.test.txt")[1]
    nbest = nmtsmt.read_nbest(tmp_path / "first/nbest/test.nbest.gz")
    assert np.isfinite(nbest.feature("JUDGE")).any()
    assert len({answer for source, answer in sent if source == "El perro come pan."}) > 1
    print(f"{len(sent)} requests")
    sent.clear()
    assert run_inline("outside", tmp_path / "second", settings)["systems"] == first["systems"]
    assert not sent
