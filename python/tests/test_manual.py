import doctest
import re
from pathlib import Path

import foldwork


def test_the_manuals_examples():
    pages = (
        Path(__file__).parents[2] / page
        for page in ("README.md", "docs/tutorial.md", "docs/python.md", "docs/frames.md", "docs/catalog.md")
    )
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    sessions = "\n".join(re.findall(r"```pycon\n(.*?)```", text, re.DOTALL))
    examples = doctest.DocTestParser().get_doctest(sessions + "\n" + foldwork.__doc__, {}, "python.md", None, 0)
    results = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert results.attempted > 0 == results.failed
