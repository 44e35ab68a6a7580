import codecs
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml.scanner import Scanner

from bot.config.reading import decode
from bot.config.schema import Config, parse_config
from bot.model.errors import InputError
from bot.routes.features import CONFIG_FILES

PLAIN = "commands:\n  mentions: [lamp]\n  per_user_per_hour: 5\n"


def read(content):
    return parse_config(decode(content if isinstance(content, bytes) else content.encode(), "f.yml"), "f.yml")


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + PLAIN.encode(),
        PLAIN.encode("utf-16"),
        codecs.BOM_UTF16_BE + PLAIN.encode("utf-16-be"),
        PLAIN.encode("utf-16-le"),
        PLAIN.encode("utf-32"),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(" ", "\u00a0"),
        f"---\n# Ours\n{PLAIN}labels:\n  # protected: [x]\n",
        "Commands:\n  MENTIONS: ['@Lamp']\n  per-user-per-hour: '5'",
        '{\n\t"commands": {"mentions": ["lamp"], "per_user_per_hour": 5}\n}',
    ],
)
def test_files_as_people_save_them_read_the_same(content):
    assert read(content) == read(PLAIN) != Config()


@pytest.mark.parametrize("content", ["", "\n", "# nothing yet\n", "---\n", codecs.BOM_UTF8])
def test_an_empty_file_means_the_defaults(content):
    assert read(content) == Config()


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
MERGE_BOMB = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(20))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\ncommands:\n  mentoins: [a]", "f.yml:3: commands.mentoins: unknown key; did you mean 'mentions'?"),
        ("commands:\n  disabled:\n    - label\n    - lable", "f.yml:4: commands.disabled.1: Input should be"),
        ("commands:\n  per_user_per_hour: 0", "f.yml:2: commands.per_user_per_hour"),
        ("commands:\n\tenabled: false", "f.yml:2: a tab is used to indent"),
        ("labels: {}\nlabels: {}", 'f.yml:2: found duplicate key "labels"'),
        ('{"labels": {},\n"labels": {}}', 'f.yml:2: found duplicate key "labels"'),
        ("labels: {}\nLabels: {}", "this key is given twice"),
        ("labels:\n  protected: a", "f.yml:2: labels.protected: expected a list"),
        ("```yaml\nlabels: {}\n```", "f.yml:1: a backtick cannot start a value; remove any Markdown fence"),
        ("- a", "f.yml:1: expected keys with values"),
        ("a: 1\n---\nb: 2", "f.yml:2: expected a single document"),
        ("a: *b\nc: ]", "f.yml:2: expected the node content"),
        ("commands:\n  <<: {enabled: true}\n  enabled: maybe", "f.yml:3: commands.enabled"),
        ("a: !!python/object/apply:os.getcwd []", "f.yml:1: could not determine a constructor"),
        (b"\n# caf\xe9", "f.yml:2: not UTF-8"),
        pytest.param("[" * 5000, "nested deeper than 20 levels", id="deep"),
        ("a: &a [*a]", "nested deeper than 20 levels"),
        pytest.param(ALIAS_BOMB, "more than 50,000 values", id="aliases"),
        pytest.param(MERGE_BOMB, "more than 50,000 values", id="merges"),
        ("a: &a !!pairs [x: *a]", "nested deeper than 20 levels"),
        (r'a: "\UFFFFFFFF"', "f.yml:1: not valid YAML"),
        ('a: !!int ""', "f.yml:1: not valid YAML"),
        (r'"\ud800": 1', "f.yml:1: ?: unknown key"),
        pytest.param("#" * 300_000, "larger than the limit of 256 KiB", id="large"),
    ],
)
def test_an_unusable_file_is_refused_by_line(content, message):
    with pytest.raises(InputError) as error:
        read(content)
    assert message in str(error.value)


@pytest.mark.parametrize("content", [PLAIN, PLAIN + "unknown: 1", '{"unknown": 1}'])
def test_a_file_is_parsed_once_whether_read_or_refused(content, monkeypatch):
    ends, reach_end = [], Scanner.fetch_stream_end
    monkeypatch.setattr(Scanner, "fetch_stream_end", lambda scanner: ends.append(reach_end(scanner)))
    with suppress(InputError):
        read(content)
    assert len(ends) == 1


def test_a_file_that_declares_yaml_1_1_is_read_as_that():
    content = "---\ncommands: {per_user_per_hour: 010}"
    assert read(content).commands.per_user_per_hour == 10
    assert read(f"%YAML 1.1\n{content}").commands.per_user_per_hour == 8


PIECES = [
    *Config.model_fields,
    *":-[]{}&*!|>'\"#%?,\n\t ",
    ": ",
    "\n  ",
    "enabled",
    "<<",
    "!!int ",
    "2026-13-40",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=15).map("".join))
def test_any_text_is_a_configuration_or_an_error_with_a_line(content):
    try:
        assert isinstance(read(content), Config)
    except InputError as error:
        assert str(error).split(":")[1].isdigit()


KEYS = st.sampled_from(
    [
        *Config.model_fields,
        *("name", "captures", "patterns", "approved_by", "rules", "match", "any", "all", "changed-files"),
        *("head-branch", "changelog", "categories", "title", "labels", "tracking_issue"),
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "a", "(", "\ud800", "\0"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@given(VALUES.map(json.dumps))
def test_every_file_takes_any_structure_or_names_a_line(content):
    for file in CONFIG_FILES:
        try:
            file.parse(content, "f")
        except InputError as error:
            assert str(error).encode().split(b":")[1].isdigit()
