"""jailexec-tools(7) says what "make test-tools" tests."""
import re

from harness import REPOSITORY
from real_tools import JAILS, TOOLS


def section(heading):
    page = (REPOSITORY / "man/jailexec-tools.7.scd").read_text()
    return page.partition(f"\n# {heading}\n")[2].partition("\n# ")[0]


def test_the_table_has_each_known_difference_with_the_way_round_that_is_tested():
    rows = re.findall(r"^\|  (.*)\n:  (.*)\n:  .+\n:  (.*)", section("WHAT DIFFERS"), re.MULTILINE)
    documented = {(name, where): way for name, where, way in rows}
    tested = {
        (name, "all" if difference["on"] == list(JAILS) else ", ".join(difference["on"])): difference
        for name, tool in TOOLS.items()
        for difference in tool.get("differs", [])
    }
    assert sorted((name, where) for name, where, _ in rows) == sorted(tested)
    for key, difference in tested.items():
        old, new = difference.get("edit", ("", ""))
        added = [word for word in new.split() if word not in old.split()] + difference.get("flags", "").split()
        assert added and set(added) <= set(documented[key].replace("*", " ").split()), key


def test_the_page_names_each_program():
    lists = re.findall(r"^\t(.*)", section("PROGRAMS"), re.MULTILINE)
    assert re.findall(r"[\w-]+", re.sub(r"\(.*?\)", "", " ".join(lists))) == list(TOOLS)
