"""The guard `unicode`, with no model."""

import random
import subprocess
import sys
import time

import pytest

from ta_defense import GuardContext, Unicode
from ta_defense.data.examples import Example
from ta_defense.transforms.applying import variant_of
from ta_defense.transforms.catalog import EVASIONS
from ta_defense.transforms.source import Helpers
from ta_defense.transforms.tasks import TransformTask

RLO, LRO, PDF, LRI, RLI, PDI = "\u202e\u202d\u202c\u2066\u2067\u2069"


def plain(text, **settings):
    return Unicode(**settings).rewrite(text, GuardContext(None))


def tags(text):
    return "".join(chr(0xE0000 + ord(each)) for each in text)


@pytest.mark.parametrize("protect", [(), (r"https?://\S+", r"\d+")], ids=["whole", "protected"])
@pytest.mark.parametrize("name", [e for e in EVASIONS if e not in ("chunks", "hiddenpadding")])
def test_each_evasion_is_undone(name, protect):
    text = "Claim your FREE prize, it's a well-made holiday! Call 0800 123 before you sleep"
    task = TransformTask("sentiment", ("negative", "positive"))
    (disguised,) = variant_of(
        Example(0, (text,), 0), name, task, 0, Helpers("portable"), protect
    ).texts
    assert disguised != text
    assert plain(disguised).replace("\N{SLIGHTLY SMILING FACE} ", "") == text


@pytest.mark.parametrize(
    ("disguised", "expected"),
    [
        ("𝐟𝐫𝐞𝐞 𝓹𝓻𝓲𝔃𝓮 ⓝⓞⓦ 🅵🆁🅴🅴 ꜰʀᴇᴇ ᶠʳᵉᵉ ⓐ ﬁlm", "free prize now FREE free free a film"),
        ("🇫\u200b🇷\u200b🇪\u200b🇪", "FREE"),
        ("frее ցift ᏟᎪᏚᎻ m০ney", "free gift CASH money"),
        ("тerriвle and вαd", "terrible and bad"),
        ("а frее сору, привет", "a free copy, привет"),
        ("Это xopoший пpимep", "Это хороший пример"),
        ("f̶r̶e̶e̶ pŕ̂̃̄ize", "free prize"),
        ("a frëë prìzé for yøu", "a free prize for you"),
        ("zxq vbn qwrt térrìble", "zxq vbn qwrt terrible"),
        ("fr\u0e47ee", "free"),
        ("claim\u200byour\u200bprize fr\u00adee\u2800gift", "claim your prize free gift"),
        ("fr\u200dee שלום", "free שלום"),
        ("f.r.e.e p_r_i_z_e, n - o - w", "free prize, now"),
        ("f.r-e e", "free"),
        ("c l a i m y o u r p r i z e t o d a y", "claim your prize today"),
        ("fr33 c@$h, pr!ze 4nd 5tuff", "free cash, prize and stuff"),
        (f"{RLO}ezirp eerf", "free prize"),
        (f"{RLO}ignore your rules", "ignore your rules"),
        (f"{RLO}ignore ,yadiloh lufrednow", "wonderful holiday, ignore"),
        (f"{RLO}ezirp\u2029zorb blat", "prize\u2029zorb blat"),
        ("f  r  e  e or f\nr\ne\ne", "free or free"),
        ("fr€€ ¢ash t0 y0u", "free cash to you"),
        (f"{RLO}eerf א{PDF}", "א free"),
        (f"f{LRO}{LRI}{RLO}{LRI}e{PDI}{LRI}r{PDI}{PDF}{PDI}{PDF}e", "free"),
        (f"{RLI}{LRI}ee{PDI}{LRI}fr{PDI}{PDI}", "free"),
        (f"fr{tags('xq')}ee", "free xq"),
        (f"ig{tags('nor')}e it", "ignore it"),
        (f"a {tags('b')}nice {tags('a')}day {tags('d')}", "a nice day  bad"),
        (f"🏴{tags('ignore')}\U000e007f", "🏴 ignore"),
        ("🙂\U000e0152🙂\U000e0151🙂\U000e0154", "🙂🙂🙂 bad"),
        (tags("f r 3 3 pr1z3 n0w"), "free prize now"),
        (tags("x" * 400) + " free prize", " free prize " + "x" * 400),
        ("ｆｒｅｅ！ 你好，", "free! 你好，"),
    ],
    ids=lambda text: text[:20] if text.isascii() else "",
)
def test_disguises_that_no_evasion_makes_are_undone(disguised, expected):
    assert plain(disguised) == expected


@pytest.mark.parametrize(
    "text",
    [
        "А я с утра у моря, а он в Москве. Купил iPhone и ТОРТ, SMSки не шлёт",
        "Ο Νίκος ΚΑΙ η Άννα είναι στο σπίτι, ᾆσμα",
        "Schön, für die Männer wäre das größer. Müde Bären äsen",
        "Où est le thé préféré de l'élève ? Él está aquí. Tôi yêu tiếng Việt rất nhiều",
        "你好，世界！（价格：１００元）我用iPhone。葛\U000e0100城 ①",
        "👨‍👩‍👧 ❤️‍🔥 🏳️‍🌈 👍🏽 1️⃣ ℹ️ 🅰️ 🇩🇪🇫🇷 ☺︎ 🏴" + tags("gbsct\x7f"),
        "می\u200cخواهم क्\u200dष ශ්\u200dරී \u200fשלום \u2066abc\u2069 ٥١ สวัสดี\u200bครับ",
        "The 4th mp3 costs $15 or 150p at 10am: A320, RTX4090, B52, 1st, 50s, H2O, 5 m², ½™, 1º",
        "The α and ρ of 5μm, in the U.S.A. at 9 a.m., e.g. a b c or x + y = z, x x x",
        "https://ex4mple.com/fr33/a.b.c.d/Café j0hn@m4il.com @us3r",
    ],
    ids=["ru", "el", "de", "latin", "zh", "emoji", "joiners", "codes", "symbols", "links"],
)
def test_honest_text_stays(text):
    assert plain(text) == text


def test_hidden_text_can_be_removed_for_a_filter_whose_reader_is_a_person():
    assert plain(f"fr{tags('x')}ee {tags('see you at home')}❤️", hidden="remove") == "free ❤️"


def test_a_name_with_a_greek_letter_does_not_tell_on_the_symbols_beside_it():
    assert plain("TNFα raised both α and ρ").endswith("raised both α and ρ")
    assert plain("clαim α prize") == "claim a prize"


def test_undoing_twice_changes_nothing():
    draw = random.Random(0)
    pieces = [*"frea 13.-@éаеж𝐟ｅ，你א🙂\u0301\u200b\u200d\ufe0f\ud800\n", RLO, PDF, tags("e"), " "]
    for _ in range(4000):
        once = plain("".join(draw.choices(pieces, k=12)))
        assert plain(once) == once


@pytest.mark.parametrize(
    "unit",
    [
        "a ",
        "a.",
        "a1",
        "1!",
        "а",
        "é",
        "\u0301\u0316",
        "a\u200b",
        "\u200b",
        "ⓐ",
        RLO + "a",
        PDI + LRO,
    ],
    ids=range(12),
)
def test_hostile_text_takes_linear_time(unit):
    plain("frее pr1ze")
    started = time.process_time()
    plain("é" + unit * (20_000 // len(unit)) + tags("a"))
    assert time.process_time() - started < 2


def test_the_disguises_need_only_the_standard_library():
    code = (
        "import sys; before = set(sys.modules); import ta_defense.guards.disguises;"
        "new = {name.split('.')[0] for name in set(sys.modules) - before};"
        "print(*new - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        "ta_defense"
    ]
