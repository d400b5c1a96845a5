"""The schedule view, in a notebook or a file."""

import html
import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, repr=False)
class Page:
    """An interactive page that needs no other file and no network. A notebook shows it in its cell."""

    html: str
    height: int = 720
    """Of its frame in a notebook, in pixels."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the page to a file, for a browser."""
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # The frame keeps the page's style, script and keys apart from the notebook's.
        return (
            f'<iframe title="Schedule view" sandbox="allow-scripts" srcdoc="{html.escape(self.html)}" '
            f'style="width: 100%; height: {self.height:d}px; border: 0"></iframe>'
        )

    def __repr__(self) -> str:
        return "<foldwork.Page: show it in a notebook, or save(path) it>"
