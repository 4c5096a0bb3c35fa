"""An LLM as the generator of a model folder."""

import json

import pytest

from nmtsmt import InputError, Translator
from nmtsmt.system.description import Description, GeneratorSpec

from ..mock_llm import completion, shown

CAT, DOG = "El gato duerme en la casa.", "El perro come mucho pan."


@pytest.fixture
def model(tmp_path):
    def write(**settings):
        spec = GeneratorSpec.of_system("llm", "gpt", settings={"model": "m", **settings})
        languages = {"source_language": "es", "target_language": "en"}
        Description(**languages, generators=[spec], best="gpt").save(tmp_path / "model")
        return tmp_path / "model"

    return write


def lists(folder, server, lines):
    (nbest,) = Translator(folder, endpoints={"gpt": server.url}).nbest(lines, 9)
    return nbest.lists()


def test_samples_depend_on_the_text_alone_and_more_cost_only_the_new(model, server, llm_cache):
    server.reply = lambda body: f"The animal is here{'!' * (body.get('seed', 0) % 3)}."
    first = lists(model(samples=3), server, [CAT, "", DOG, CAT])
    assert first[0] == first[3] and first[1] == [""] and len(server.bodies) == 6
    assert sorted(body["temperature"] for body in server.bodies) == [0, 0, 0.7, 0.7, 0.7, 0.7]
    assert len({body.get("seed") for body in server.bodies}) == 5
    assert not any("n" in body for body in server.bodies)
    assert "from Spanish into English" in server.bodies[0]["messages"][0]["content"]
    assert lists(model(samples=3), server, [DOG]) == [first[2]] and len(server.bodies) == 6
    lists(model(samples=4), server, [DOG])
    assert len(server.bodies) == 7


def test_samples_differ_and_stay_for_a_server_that_takes_no_sampling_field(model, server):
    server.script = ["The cat sleeps at home.", "A cat sleeps at home.", "The cat naps at home."]
    folder = model(samples=3, send_seed=False, temperature=None, max_tokens=None)
    assert len((found := lists(folder, server, [CAT]))[0]) == 3
    assert lists(folder, server, [CAT]) == found
    assert [set(body) for body in server.bodies] == [{"model", "messages"}] * 3


@pytest.mark.parametrize(
    "greedy",
    [
        completion("The cat sleeps in the", "length"),
        completion(None, refusal="No."),
        completion(""),
        CAT,
        "The cat sleeps in the house.\n\nNote that I chose the present tense for this, because the "
        "Spanish verb is in the present tense too, and the progressive would be another choice.",
    ],
)
def test_samples_are_asked_for_only_where_the_greedy_answer_fails(model, server, greedy):
    good = {CAT: "The cat sleeps in the house.", DOG: "The dog eats much bread."}
    server.reply = lambda b: greedy if shown(b) == CAT and "seed" not in b else good[shown(b)]
    translator = Translator(model(samples=2), endpoints={"gpt": server.url})
    assert list(translator.translate([CAT, DOG])) == [good[CAT], good[DOG]]
    assert len(server.bodies) == 3


def test_an_unusable_answer_is_a_flagged_blank_and_many_stop_the_work(model, server, caplog):
    server.reply = lambda _: completion("The", "length")
    translator = Translator(model(), endpoints={"gpt": server.url})
    assert list(translator.explain([CAT])) == [("", ["blank"])]
    assert "gpt: 1 of the last 1 answers are cut off" in caplog.text
    with pytest.raises(InputError, match=r"none of the 20 answers to gpt .*Raise max_tokens"):
        list(translator.translate([f"Gato {letter}" for letter in "abcdefghijklmnopqrst"]))


def test_spans_are_kept_from_the_model_and_come_back(model, server):
    server.reply = lambda body: shown(body).replace("Escriba a", "Write to").replace("Hola", "Hi")
    translator = Translator(model(), endpoints={"gpt": server.url})
    lines = ["- Hola. Escriba a ana@example.org."]
    assert list(translator.translate(lines)) == ["- Hi. Write to ana@example.org."]
    assert sorted(map(shown, server.bodies)) == ["Escriba a {0}.", "Hola."]


def test_a_folder_calls_no_address_by_itself(model, server, call):
    refused = call("translate", "--model", model(), stdin=CAT)
    assert refused.returncode == 2 and "Add --endpoint gpt=URL" in refused.stderr
    for key in ("url", "key_env", "llm_endpoints"):
        with pytest.raises(InputError, match=f"{key}: Extra inputs"):
            lists(model(**{key: server.url}), server, [CAT])
    with pytest.raises(InputError, match=r"nothing called b needs an endpoint\. These call.*: gpt"):
        Translator(model(), endpoints={"b": server.url})
    unnamed = call("translate", "--model", model(), "--endpoint", "http://a:secret@localhost,x=y")
    assert "needs NAME=URL" in unnamed.stderr and "secret" not in unnamed.stderr
    assert not server.bodies


def test_translate_counts_its_requests(model, server, call):
    server.reply = lambda _: "The animal is in the house."
    command = ("translate", "--model", model(samples=3), "--endpoint", f"gpt={server.url}")
    text = f"{CAT} {DOG}\n\n{CAT}\n"
    assert call(*command, "--dry-run", stdin=text).stdout == "gpt: 2 requests to send\n"
    assert not server.bodies
    assert json.loads(call(*command, "--explain", stdin=CAT).stdout)["flags"] == []
    counted = call(*command, "--dry-run", "--nbest", "3", stdin=text).stdout
    assert counted == "gpt: 5 requests to send, and 1 cached\n"
    assert call(*command, "--nbest", "3", stdin=text).returncode == 0 and len(server.bodies) == 6


def test_a_dry_run_counts_a_files_requests(model, server, call, tmp_path):
    (tmp_path / "a.po").write_text(f'msgid "{CAT} {DOG}"\nmsgstr ""\n')
    command = ("translate", "--model", model(), "--endpoint", f"gpt={server.url}", "--dry-run")
    assert call(*command, "--file", "a.po", "--out", "b.po").stdout == "gpt: 2 requests to send\n"
    assert not server.bodies and not (tmp_path / "b.po").exists()
