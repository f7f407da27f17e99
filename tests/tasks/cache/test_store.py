import pytest

from lgda.tasks.cache.history import History, differences
from lgda.tasks.cache.store import Store
from lgda.tasks.runtime.workspace import Workspace
from lgda_core.artifacts import Artifact
from lgda_core.pipeline.keys import StageKey

KEY = StageKey("describe", 1, {"describe.k": 50}, {"labels": "aa", "training texts": "bb"})


@pytest.fixture
def store(tmp_path):
    return Store(Workspace(tmp_path))


def publish(store, compute):
    with store.drafting(Artifact, KEY.name) as (out, scratch):
        report = compute(out.folder, scratch)
    return store.publish(KEY, out, report, seconds=1.0)


def write_words(out, scratch):
    (out / "words.txt").write_text("good bad")
    return {"words": 2}


def test_a_published_entry_is_found_with_its_report(store):
    assert store.find(Artifact, KEY.name) is None
    published = publish(store, write_words)
    assert store.find(Artifact, KEY.name) == published
    assert published.report == {"words": 2}


@pytest.mark.parametrize("stop", [OSError, KeyboardInterrupt])
def test_a_stopped_stage_leaves_no_entry_but_keeps_its_scratch_for_the_next_try(store, stop):
    def stop_halfway(out, scratch):
        (out / "half.txt").write_text("go")
        (scratch / "checkpoint").write_text("step 50")
        raise stop

    def go_on(out, scratch):
        return {"found": (scratch / "checkpoint").read_text(), "drafts": len(list(out.iterdir()))}

    with pytest.raises(stop):
        publish(store, stop_halfway)
    assert not store.folder(KEY.name).exists()
    assert publish(store, go_on).report == {"found": "step 50", "drafts": 0}


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("words.txt", lambda text: "good bat"),
        ("words.txt", lambda text: ""),
        ("manifest.json", lambda text: text[:-20]),
        ("manifest.json", lambda text: text.replace('"words": 2', '"words": 3')),
    ],
)
def test_a_damaged_entry_is_a_miss_and_can_be_rebuilt(store, name, damage):
    path = publish(store, write_words).folder / name
    path.write_text(damage(path.read_text()))
    assert store.find(Artifact, KEY.name) is None
    publish(store, write_words)
    assert store.find(Artifact, KEY.name).report == {"words": 2}


def test_a_reason_leaves_out_what_only_follows_from_new_rows():
    def key(inputs):
        return StageKey("filter", 1, {}, {"texts": "a", "the split column": "b"} | inputs)

    assert differences(key({}), key({"texts": "c", "the split column": "d"})) == ["texts changed"]
    assert differences(key({}), key({"the split column": "d"})) == ["the split column changed"]
    assert differences(key({}), key({"groups": "e"})) == ["now with groups"]
    assert differences(key({"groups": "e"}), key({})) == ["now without groups"]


def test_a_miss_is_explained_by_what_differs_even_under_a_new_file_name(tmp_path):
    workspace = Workspace(tmp_path)
    History(workspace, "march").remember(KEY)
    changed = StageKey("describe", 1, {"describe.k": 30}, KEY.inputs | {"labels": "cc"})
    for name in ("march", "april"):
        assert (
            History(workspace, name).explain_miss(changed) == "describe.k 50 -> 30, labels changed"
        )
    unrelated = StageKey("describe", 1, {"describe.k": 50}, {"labels": "x", "training texts": "y"})
    assert History(workspace, "tickets").explain_miss(unrelated) == "first run on this data"
