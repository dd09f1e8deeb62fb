"""A real bundle, damaged in every way, is refused as damaged or read. A fault of ours is never blamed on it."""

import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lab import released_home
from pgdyno.errors import BadInput, DamagedBundle
from pgdyno.importing.bundles import inspect_bundles
from pgdyno.results import result

WRONG = [None, "text", -1, 0, 1e308, 10**400, [], {}, True, "(removed)"]


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    home = released_home(tmp_path_factory.mktemp("release"))
    return [
        next(home.glob(place)).parent for place in ("experiments/2/bundles/*/00007/spec.json", "probes/*/*/*/spec.json")
    ]


def places(content, path=()):
    """Of many alike, the first few."""
    yield path
    inside = (
        content.items() if isinstance(content, dict) else enumerate(content[:2]) if isinstance(content, list) else []
    )
    for key, value in list(inside)[: 2 if "work_mem" in (content if isinstance(content, dict) else ()) else None]:
        yield from places(value, (*path, key))


@settings(max_examples=600)
@given(st.data())
def test_any_damage_is_refused_or_harmless(bundles, data):
    bundle = data.draw(st.sampled_from(bundles))
    file = data.draw(st.sampled_from(sorted(bundle.glob("*.json"))))
    whole = file.read_text()
    parent = root = [json.loads(whole)]
    *path, last = 0, *data.draw(st.sampled_from(list(places(root[0]))))
    for key in path:
        parent = parent[key]
    parent[last] = data.draw(st.sampled_from(WRONG))
    if parent[last] == "(removed)":
        del parent[last]
    file.write_text(json.dumps(root[0])) if root else file.unlink()
    try:
        assert sum(inspect_bundles([bundle]).facts.values()) == 1
    except BadInput as refusal:
        assert str(bundle) in str(refusal)
    finally:
        file.write_text(whole)


def test_the_message_names_the_file_and_the_key(bundles, tmp_path):
    bundle = shutil.copytree(bundles[0], tmp_path / "copy")
    (bundle / "window.json").write_text((bundle / "window.json").read_text().replace('"threads":1', '"threads":"one"'))
    with pytest.raises(DamagedBundle, match=r"window\.threads"):
        inspect_bundles([bundle])


def test_a_volume_is_named_by_its_role(bundles, tmp_path):
    bundle = shutil.copytree(bundles[0], tmp_path / "copy")
    (bundle / "storage.json").write_text('{"data": {"mount_options": null}}')
    with pytest.raises(DamagedBundle, match=r"storage\.data\.mount_options: Expected `array`"):
        inspect_bundles([bundle])


def test_a_fault_in_our_own_code_is_not_called_damage(bundles, monkeypatch):
    monkeypatch.setattr(result, "series_of", lambda measurement: None + 1)
    with pytest.raises(TypeError):
        inspect_bundles(bundles[:1])
