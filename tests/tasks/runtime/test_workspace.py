import stat

import pytest

from lgda.tasks.runtime.workspace import Workspace, workspace_path
from lgda_core.errors import InputError


def test_the_flag_comes_before_the_variable_and_that_before_the_default(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert workspace_path(None) == tmp_path / "lgda-workspace"
    monkeypatch.setenv("LGDA_WORKSPACE", "from-variable")
    assert workspace_path(None) == tmp_path / "from-variable"
    assert workspace_path("from-flag") == tmp_path / "from-flag"


def test_a_place_that_cannot_be_written_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"Cannot write in the workspace.*--workspace"):
        Workspace(tmp_path / "file" / "workspace")


def test_a_newer_workspace_is_refused_and_left_alone(tmp_path):
    (tmp_path / "workspace.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="format 99"):
        Workspace(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["workspace.json"]


def test_a_database_is_discarded_only_if_its_first_set_up_never_ended(tmp_path):
    workspace, database = Workspace(tmp_path), tmp_path / "runs.db"

    def open_and_stop(contents):
        with workspace.setting_up(database):
            database.write_text(contents)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        open_and_stop("half of the tables")
    with workspace.setting_up(database):
        assert not database.exists()
        database.write_text("all tables")
    with pytest.raises(KeyboardInterrupt):
        open_and_stop("past runs")
    with workspace.setting_up(database):
        assert database.read_text() == "past runs"


def access_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_new_workspace_is_private_until_its_owner_opens_it(tmp_path, capsys):
    root = Workspace(tmp_path / "new").root
    assert access_of(root) == 0o700
    root.chmod(0o750)
    Workspace(root)
    assert (access_of(root), capsys.readouterr().err) == (0o750, "")


@pytest.mark.parametrize(
    ("names", "before", "after", "said"),
    [
        ([], 0o755, 0o700, "now closed"),
        (["workspace.json", "mlflow.db", "store", ".DS_Store"], 0o775, 0o700, "now closed"),
        (["workspace.json", "thesis.tex"], 0o755, 0o755, "Other users can read"),
        ([], 0o1777, 0o1777, "Other users can read"),
    ],
)
def test_a_folder_that_was_there_is_closed_unless_it_has_another_use(
    tmp_path, capsys, names, before, after, said
):
    for name in names:
        (tmp_path / name).write_text('{"format": 1}')
    tmp_path.chmod(before)
    Workspace(tmp_path)
    assert access_of(tmp_path) == after
    assert said in capsys.readouterr().err
