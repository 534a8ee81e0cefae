"""A broken installation is told apart from a bug in seatrial."""

import pytest

from seatrial._core.errors import unexpected_error


@pytest.mark.parametrize(
    ("package", "failure"),
    [
        ("watchfiles", "raise ImportError('DLL load failed while importing _rust_notify')"),
        ("watchfiles", "raise OSError('cannot open shared object file')"),
        ("click", "import its_own_dependency"),
    ],
)
def test_a_dependency_that_fails_to_load_is_named(cli, scripted, tmp_path, package, failure):
    (tmp_path / f"{package}.py").write_text(failure)

    result = cli("watch", "--", *scripted(), env={"PYTHONPATH": str(tmp_path)})

    assert (result.code, "bug" in result.err, "Reinstall" in result.err) == (4, False, True), result
    assert result.err.startswith(f"error: cannot load {package}, which seatrial needs: ")


@pytest.mark.parametrize(
    ("module", "is_ours"), [("psutil._psutil_linux", False), ("fcntl", True), ("seatrial.x", True)]
)
def test_a_missing_module_is_our_bug_only_if_no_installation_could_have_it(module, is_ours):
    error = unexpected_error(ModuleNotFoundError(f"No module named {module!r}", name=module))

    assert ("bug in seatrial" in error.hint) is is_ours
