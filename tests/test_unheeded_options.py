"""An option that asks for less is refused by a command that would ignore it and do harm."""
import pytest

from images import file, import_image, snapshot, tar_of

ROOT = tar_of(file("etc/one"))


@pytest.fixture
def busy(jx):
    """With a ledger, an image, and a sandbox that has an apply and a pending change."""
    import_image(jx, "one", ROOT)
    assert jx("--sandbox", "box", "--agent-id", "bot", "-c", "touch applied pending").code == 0
    assert jx("sandbox", "apply", "box", "applied").code == 0
    jx.write("page.html", "mine")
    return jx


def test_it_is_refused_and_nothing_changes(busy):
    before = snapshot(busy.home)
    for line in (
        "sandbox drop box --dry-run",
        "sandbox --dry-run -- drop box",
        "--dry-run sandbox apply box",
        "sandbox undo box --dry-run",
        "sandbox fork box copy --dry-run",
        "sandbox apply box --guard=pending",
        "sandbox undo box --guard=applied",
        "image drop one --dry-run",
        "image import one --dry-run",
        "image import one --mask=/etc/one",
        "image commit box one --dry-run",
        "image commit box one --mask=/etc/one",
        # The name is invalid, so that nothing is fetched even if the option passes.
        "image pull one ../one --dry-run",
        "image pull one ../one --network=none",
        "image pull one ../one --deny-host=example.com",
        "log prune --older-than=0 --dry-run",
        "log prune --older-than=0 --sandboxes --sandbox=other",
        "log prune --older-than=0 --sandboxes --workspace=.",
        "log import --dry-run",
        "agent release bot --dry-run",
        "report page.html --dry-run",
    ):
        run = busy(*line.split(), input=ROOT)
        assert run.code == 125 and "is not an option of this command" in run.stderr, (line, run.stderr)
    assert snapshot(busy.home) == before


def test_a_command_that_only_reads_still_accepts_it(busy):
    for line in "sandbox list", "sandbox diff box", "image list", "log", "log verify", "agent show bot", "report -":
        assert busy(*line.split(), "--dry-run").code == 0, line
    assert busy("sandbox", "apply", "box", "--profile", "low", "--mask", "key", "--network", "none").code == 0
