"""Each page of the manual opens the way that a newcomer needs."""
import re

import pytest
from harness import REPOSITORY

OPENING_WORDS_MAX = 100
PAGES = sorted(REPOSITORY.glob("man/*.scd"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_opens_with_a_few_sentences_and_then_an_example(page):
    sections = re.split(r"^# (?=[A-Z])", page.read_text(), flags=re.MULTILINE)[1:]
    first = next(section for section in sections if not section.startswith(("NAME\n", "SYNOPSIS\n")))
    opening, fence, _ = first.partition("\n")[2].partition("\n```\n")
    assert fence, "the first section has no example"
    assert 0 < len(opening.split()) <= OPENING_WORDS_MAX
