"""The source has the shape that jailexec-internals(7) gives it."""
import re

from harness import REPOSITORY


def test_includes_point_down_the_manuals_table():
    table = (REPOSITORY / "man/jailexec-internals.7.scd").read_text().partition("[[ *In src/*")[2].partition("\n\n")[0]
    order = [folder for row in re.findall(r"^\|  (.*)", table, re.MULTILINE) for folder in row.split(", ")]
    source = REPOSITORY / "src"
    assert sorted(order) == sorted(folder.name for folder in source.iterdir())
    upward = {
        (str(file.relative_to(source)), folder)
        for file in source.rglob("*.[ch]")
        for folder in re.findall(r'^#include "([^"/]+)/', file.read_text(), re.MULTILINE)
        if order.index(folder) < order.index(file.relative_to(source).parts[0])
    }
    assert upward == {("fallback/shortfall.h", "plan")}
