import zlib

import pytest

from neural_cortex.golden.encoders import WordEncoder, encoder_from_json
from neural_cortex.golden.encoders.text import split_words


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("It’s Joʼs, isn´t it", "it's jo's isn't it"),
        ("¡Hola! ¿Qué tal?", "hola qué tal"),
        ("‚so‘ „nicht“ ‹ça› « va »", "so nicht ça va"),
        ("well…no—maybe -- yes...fine – ok", "well no maybe yes fine ok"),
        ("# **bold** _slanted_ ~~gone~~ `code` > • <b>", "bold slanted gone code b"),
        (
            "well‑known 1990–95 hy\u00adphen \u200eleft zero\u200bwidth",
            "well-known 1990-95 hyphen left zero width",
        ),
        ("「東京」、大阪。 नमस्ते। لماذا؟", "東京 大阪 नमस्ते لماذا"),
        ("C#, C++ (−5) 5% $5 @ann 3.14 -item a.b.", "c# c++ -5 5% $5 @ann 3.14 item a.b"),
    ],
)
def test_punctuation_is_no_part_of_a_word_unless_it_changes_the_meaning(typed, plain):
    assert split_words(typed) == plain.split()


def test_a_saved_encoder_goes_on_splitting_as_it_did():
    encoder = WordEncoder()
    learned = encoder.encode(["¿qué *es* l’eau"], learn=True)
    assert encoder_from_json(encoder.to_json()).encode(["Qué es l'eau?"], learn=False) == learned


@pytest.mark.parametrize("hashed", [False, True])
def test_an_encoder_saved_with_no_rule_keeps_the_marks_that_its_words_have(hashed):
    words = ["¿qué", "*es*", "—", "l’eau"]
    saved = {"kind": "words", "vocabulary": [] if hashed else words, "group": 1, "hashed": hashed}
    saved |= {"hashed_over": 999 if hashed else None, "lodgers": {}}
    columns = [zlib.crc32(word.encode()) % 999 for word in words] if hashed else [0, 1, 2, 3]
    for encoder in (encoder_from_json(saved), encoder_from_json(encoder_from_json(saved).to_json())):
        assert encoder.encode(["¿Qué *es* — l’eau?"], learn=False, columns=999) == [columns]
