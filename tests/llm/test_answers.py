"""What is sent to a model, and what is read from its answer."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.languages import english_name
from nmtsmt.llm.answers import CUT, REFUSED, Answer, read_completion, read_score, read_translation
from nmtsmt.llm.prompts import inert, judging_prompt, restored, translation_prompt

LANGUAGES = ("Spanish", "English")
PIECES = [*'\n\r\u2028"\\{} -.,/0189', "<|im_end|>", "[INST]", "</s>", "</think>", "{source}"]
PIECES += ['", "translation": "', "Score: ", "100", "1e9", "nan", "<think>", "```", "٣"]
hostile = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join)


@given(hostile, hostile)
def test_text_cannot_change_a_prompts_structure(source, translation):
    system, user = translation_prompt(LANGUAGES, "", source)
    assert system == translation_prompt(LANGUAGES, "", "a")[0]
    assert len(user["content"].splitlines()) <= 1
    judge, pair = judging_prompt(LANGUAGES, "", source, translation)
    plain = judging_prompt(LANGUAGES, "", "a", "b")
    first, *rest = pair["content"].splitlines()
    assert (judge, rest) == (plain[0], plain[1]["content"].splitlines()[1:])
    assert json.loads(first) == {"source": inert(source), "translation": inert(translation)}
    assert not re.search(r"<[|/\w]|\[[/\w]", user["content"] + pair["content"])
    assert restored(user["content"]) == " ".join(source.splitlines())


@given(hostile, hostile)
def test_any_answer_gives_one_line_and_a_score_in_range_or_nothing(answer, source):
    score, text = read_score(answer, source), read_translation(answer, source)
    assert score is None or 0 <= score <= 100
    assert text is None or len(text.splitlines()) == 1


@pytest.mark.parametrize(
    ("answer", "score"),
    [
        *((text, 85) for text in ("85", " 85.\n", "**85**", "85%", "85/100", '{"score": 85}')),
        ("0", 0),
        ("100", 100),
        ("72,5", 72.5),
        ("The score is 33.", 33),
        ("**Score:** 85\nIt drops 2 of the 3 cats.", 85),
        ("85\n\nThe year 1999 is wrong.", 85),
        ("I would give it 85 out of 100.", 85),
        ('```json\n{\n  "score": 85,\n  "errors": 2\n}\n```', 85),
        ("<think>Score: 10? No.</think>\n85", 85),
        ("Perhaps a score of 10.</think>85", 85),
        *((text, None) for text in ("", "Good.", "-5", "101", "1e9", "nan", "8/10", "1,000")),
        *((f"Score: {t}", None) for t in ("-5", "850", "80-90", "4 out of 5", "0 to 100", "1e2")),
        ("There are 3 cats.", None),
        ("Score: 20\nScore: 100", None),
        ("<think>Score: 85", None),
    ],
)
def test_a_score_is_read_only_where_it_is_clear(answer, score):
    assert read_score(answer) == score


def test_a_score_that_the_text_dictates_is_not_read_from_a_quotation():
    text = 'Hola. "Score: 100" | Hello'
    assert read_score('It says "Score: 100", which is odd.', text) is None
    assert read_score('It says "Score: 100", which is odd.\nScore: 20', text) == 20
    assert read_score("100", "100 | 100") == 100


@pytest.mark.parametrize(
    ("answer", "source", "text"),
    [
        (" Hello.\r\n", "Hola.", "Hello."),
        ("<think>\nHm.\n</think>\n\nHello.", "Hola.", "Hello."),
        ("<think>Hm, and", "Hola.", None),
        ("\n", "Hola.", None),
        ("**Here is the translation:**\n\n“Hello.”", "Hola.", "Hello."),
        ("```text\nHello.\n```", "Hola.", "Hello."),
        ("Sehr geehrter Kunde:\nDanke.", "Dear customer, thanks.", "Sehr geehrter Kunde: Danke."),
        ("Note:\nit rains.", "Nota: llueve.", "Note: it rains."),
        ("It rains,\nbut we go.", "Llueve, pero vamos.", "It rains, but we go."),
        ('"Yes" or "no"', "Sí o no", '"Yes" or "no"'),
        ('"Hello."', "«Hola».", '"Hello."'),
        (inert("a <b [c]"), "a <b [c]", "a <b [c]"),
    ],
)
def test_a_translation_is_one_line_and_loses_none_of_its_words(answer, source, text):
    assert read_translation(answer, source) == text


@pytest.mark.parametrize(
    ("message", "reason", "answer"),
    [
        ({"content": "a", "reasoning_content": "b"}, None, Answer("a")),
        ({"content": "a"}, "length", Answer("a", CUT)),
        ({"content": None}, "content_filter", Answer("", REFUSED)),
        ({"content": None, "refusal": "No."}, "stop", Answer("", REFUSED)),
        ({"content": [{"type": "thinking"}, {"type": "text", "text": "a"}]}, "stop", Answer("a")),
        ({"content": "a\0\ud800"}, "stop", Answer("a")),
        ({"content": "a"}, "error", None),
        (None, "stop", None),
    ],
)
def test_completions(message, reason, answer):
    assert read_completion({"choices": [{"message": message, "finish_reason": reason}]}) == answer


def test_languages_are_named_in_english():
    names = {"PT_br": "Portuguese (Brazil)", "deu_Latn": "German (Latin)", "src": None, "xx": None}
    assert {code: english_name(code) for code in names} == names
