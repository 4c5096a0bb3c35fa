"""Each limit in docs/limits.md gives a refusal that states it."""

import json
from pathlib import Path

import pytest

from nmtsmt.core.json_text import parse_json
from nmtsmt.core.yaml_text import parse_yaml


def test_the_length_of_a_line(desk, command):
    name = desk.texts_of(command)[0]
    desk.edit(name, lambda text: text.replace("\n", "\n" + "a " * 500_001, 1))
    desk.stops(command, "line 2", "more than 1,000,000 characters")


def test_the_candidates_of_a_segment(desk):
    row = "1 ||| a ||| F0= 0 G= 0 0 ||| 0"
    desk.write("x.nbest", [desk.lines("x.nbest")[0], *[row] * 100_001])
    for name in ("rerank", "tune"):
        desk.stops(name, "x.nbest, line 100002", "id 1 has more than 100,000 candidates")
    desk.stops("smt decode --ini smt/moses.ini --nbest 100001 < src", "100,000")


@pytest.mark.parametrize("label", ["F", "origin:"])
def test_the_features_and_origins_of_a_list(desk, label):
    desk.write("x.nbest", [f"0 ||| a ||| {label}{n}= 1 ||| 0" for n in range(1001)])
    desk.stops("merge", "x.nbest, line 1001", "more than 1,000")


def test_the_ids_of_a_list_that_is_read_whole(desk):
    desk.write("y.nbest", ["99999999 ||| a ||| F0= 0 ||| 0"])
    desk.stops("tune --nbest x.nbest y.nbest --ref ref --out out", "y.nbest", "10,000,000")


def test_the_numbers_of_a_moses_ini(desk):
    desk.edit("smt/moses.ini", lambda text: text.replace("limit]\n6", "limit]\n1e30"))
    desk.stops("smt-decode", "moses.ini, line", "distortion-limit", "within ±1,000,000")


def test_an_arpa_header_cannot_claim_the_disk(desk):
    desk.edit("lm.arpa", lambda text: text.replace("ngram 2=", "ngram 2=99999"))
    desk.stops("smt-decode", "lm.arpa, line 3", "more than the file can hold")


@pytest.mark.parametrize("depth", [101, 200_000])
@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("a.jsonl", "mbr --systems a.jsonl"),
        ("a.jsonl", "corpus import a.jsonl --lang es-pt --out out"),
        ("combiner/combiner.json", "combine-apply"),
        ("model/system.json", "translate"),
        ("model/nmt/vocab.yml", "nmt-generate"),
        ("model/nmt/model.npz.yml", "nmt-generate"),
    ],
)
def test_the_nesting_of_json_and_yaml(desk, file, words, depth):
    desk.write(file, ["[" * depth + "]" * depth])
    desk.stops(words, file, "nested more than 100 levels")


def test_nesting_up_to_the_limit_is_read():
    text = '{"a": ' + "[" * 99 + '"[{"' + "]" * 99 + "}"
    assert parse_json(text, "a", remedy="") == parse_yaml(text, "a") == json.loads(text)


@pytest.mark.parametrize(
    ("file", "words"),
    [("model/nmt/model.npz.yml", "nmt-generate"), ("a.yaml", "run a.yaml --work out")],
)
def test_yaml_aliases(desk, file, words):
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 12)]
    for lines in (["k0: &k0 [a]", *levels], ["k: &k [*k]"]):
        desk.write(file, lines)
        desk.stops(words, file, "10,000 values")


@pytest.mark.parametrize("depth", [17, 500])
def test_the_nesting_of_a_recipe(desk, depth):
    desk.write("a.yaml", ["seed: " + "[" * depth + "]" * depth])
    desk.stops("run a.yaml --work out", "a.yaml", "16 levels")


@pytest.mark.parametrize(
    ("name", "text", "phrase"),
    [
        ("a.tmx", "<tmx><tu><tuv><seg>" + "<hi>" * 300, "256"),
        ("a.tmx", "<tmx><tu>" + f"<note>{'a' * 1000}</note>" * 9000, "within 8 MiB"),
        ("a.csv", 'es,pt\n"a' + "\na,b" * 50_000, "131072"),
    ],
    ids=["depth", "unit", "cell"],
)
def test_the_size_of_a_unit(desk, name, text, phrase):
    Path(name).write_text(text)
    desk.stops(f"corpus import {name} --lang es-pt --out out", name, phrase)
