import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgdyno.model.factors import SECTIONS, by_section, choices_in, given_in, keyed, section_of, within
from pgdyno.settings.spellings import is_off
from pgdyno_agent.devices.filesystems import FILESYSTEMS
from pgdyno_agent.formats import conf, spec
from pgdyno_agent.storage.disk_models import PROFILES


@given(st.sampled_from(SECTIONS), st.dictionaries(st.text(), st.integers()))
def test_any_name_comes_back_from_its_key(section, values):
    factors = {"engine": "stock", **keyed(section, values)}
    assert within(section, factors) == by_section(factors)[section] == values
    assert given_in(factors) | choices_in(factors) == factors
    assert given_in(factors) == (keyed(section, values) if section in ("workload", "machine") else {})


def test_only_a_sections_name_before_a_dot_makes_a_section():
    assert [section_of(key) for key in ("settings", "disk.rpm", "settings.storage.x")] == [None, None, "settings"]


@pytest.mark.parametrize(
    ("meaning", "words"),
    [(True, "on ON t Tru true y yes 1"), (False, "of off f FALSE n No 0"), (None, "o 2 00 truer none unchanged")],
)
def test_booleans_are_read_as_the_server_reads_them(meaning, words):
    assert {conf.boolean(word) for word in words.split()} == {meaning}
    assert {is_off(word) for word in words.split()} == {meaning is False}


def test_a_matrix_can_name_just_what_a_host_can_make():
    assert (set(spec.FILESYSTEM_NAMES), set(spec.PROFILE_NAMES)) == (set(FILESYSTEMS), set(PROFILES))
