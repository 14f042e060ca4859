"""Seeded fuzzing of the readers of .theanorc, THEANO_FLAGS and the sections of C files."""

import random
import warnings

import pytest

import theano
from theano import system
from theano.configparser import _config_var_list
from theano.configsources import decode, parse_flags, parse_rc
from theano.gof.cop import SECTIONS, _sections_of

ROUNDS = 2000
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
PIECES = [
    *"\n\n\r\t   ==:,,;#'\"[]%\\\0é\ufeff\u2028",
    *"floatX float32 global gcc . // /* */ %(x)s -1 1e999 nan True ~ code support_code".split(),
    *["\n#section ", "\n#section code\n", "\nTHEANO_APPLY_CODE_SECTION\n", "9" * 5000],
]


def noise(rng):
    return "".join(rng.choices(PIECES, k=rng.randrange(12)))


def damaged(rng):
    data = bytearray(noise(rng).encode(rng.choice(ENCODINGS)))
    for _ in range(rng.randrange(3)):
        data.insert(rng.randint(0, len(data)), rng.randrange(256))
    return bytes(data)


def saved(rng, lines):
    return rng.choice(["\n", "\r\n", "\r"]).join(lines).encode(rng.choice(ENCODINGS))


@pytest.mark.filterwarnings("ignore::theano.configsources.ConfigWarning")
def test_noise_gives_settings_that_say_where_they_are_from():
    rng = random.Random(0)
    for _ in range(ROUNDS):
        found = [*parse_rc(decode(damaged(rng)), "here"), *parse_flags(noise(rng), "here")]
        assert all(setting.origin.startswith("here") for setting in found)


def test_a_flag_takes_noise_or_refuses_it_by_name():
    rng = random.Random(0)
    for flag in _config_var_list:
        for _ in range(ROUNDS // 40):
            try:
                value = flag.convert(noise(rng))
            except ValueError as error:
                assert flag.fullname in str(error)
            else:
                assert flag.convert(value) == value or value != value


@pytest.mark.parametrize("name", ["cxx", "gcc.cxxflags", "blas.ldflags"])
@pytest.mark.parametrize("value", ['-I"a', "a\0", *["-I'a"] * (not system.IS_WINDOWS)])
def test_words_that_cannot_be_split_are_refused_at_once(name, value):
    with pytest.raises(ValueError, match=name), theano.change_flags({name: value}):
        pass


def test_settings_survive_every_way_of_writing_them():
    rng = random.Random(0)
    values = ["float32", "", "-O3 -march=x", "a#b", "c:/é", "50%", "x,y", "a ;b", "it's"]
    for _ in range(ROUNDS):
        keys = rng.choices(["floatX", "gcc.cxxflags", "dnn.conv.algo"], k=3)
        wanted, lines, items = [(key, rng.choice(values)) for key in keys], [], []
        for key, value in wanted:
            quote = '"' if set(value) & set(",;'") else rng.choice(["", "'", '"'])
            gap, (section, _, leaf) = rng.choice(["", " ", "\t"]), key.rpartition(".")
            remark = rng.choice(["", " # it's = 1", '\t; "x"'])
            lines += [f"[{gap}{section or 'global'}{gap}]{remark}", rng.choice(["", "# a = 'b"])]
            lines += [f"{gap}{leaf}{gap}{rng.choice('=:')}{gap}{quote}{value}{quote}{remark}"]
            items += [f"{gap}{key}{gap}={gap}{quote}{value}{quote}{gap}"]
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            for found in parse_rc(decode(saved(rng, lines)), "rc"), parse_flags(",".join(items)):
                assert [setting[:2] for setting in found] == wanted, lines


def test_noise_gives_sections_or_an_error_that_names_the_file(tmp_path):
    rng, path = random.Random(0), tmp_path / "op.c"
    for _ in range(ROUNDS):
        path.write_bytes(rng.choice([b"", b"#section code\n"]) + damaged(rng))
        try:
            assert all(tag in SECTIONS for tag, _ in _sections_of(str(path)))
        except ValueError as error:
            assert str(path) in str(error)


def test_sections_survive_every_way_of_writing_them(tmp_path):
    rng, path = random.Random(0), tmp_path / "op.c"
    for _ in range(ROUNDS // 4):
        tags, lines = rng.choices(SECTIONS, k=3), ["/* é */"] * rng.randrange(2)
        for tag in tags:
            start = rng.choice(["#section ", "  #section\t", "# section  "])
            lines += [start + tag + rng.choice(["", " ", " // why", " /* why */"]), f"int {tag};"]
        path.write_bytes(saved(rng, lines))
        found = [(tag, code.split('"op.c"')[1].strip()) for tag, code in _sections_of(str(path))]
        assert found == [(tag, f"int {tag};") for tag in tags]
