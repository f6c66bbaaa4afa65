"""What `Tokenizer.explain` returns."""

import msgspec

from ctok.explain import page, terminal
from ctok.explain.decisions import Stage, Word
from ctok.explain.rows import Row, Section, chips, word_section


class Explanation(msgspec.Struct, frozen=True):
    """Every stage and decision that led from a text to its ids. Print it to read it."""

    algorithm: str
    text: str
    normalized: str
    stages: list[Stage]  # those that changed something
    words: list[Word]
    tokens: list[str]  # with those of the template, as in `ids`
    ids: list[int]

    @property
    def pre_tokens(self) -> list[str]:
        return [word.text for word in self.words]

    def to_text(self, *, color: bool = False) -> str:
        return terminal.render(self._sections(), color)

    def to_html(self) -> str:
        """Return a whole page, which has no script and loads nothing."""
        return page.document(self._sections())

    def show(self) -> None:
        """Print it, in colour on a terminal."""
        print(self.to_text(color=terminal.wants_color()))

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return page.fragment(self._sections())

    def _sections(self) -> list[Section]:
        before = [
            Row("text", chips([self.text])),
            Row("normalized", chips([self.normalized])),
            *(Row(f"after {stage.name}", chips(stage.pieces)) for stage in self.stages),
            Row("pre-tokens", chips(self.pre_tokens)),
        ]
        result = [Row("tokens", chips(self.tokens, self.ids))]
        return [
            Section("Before the model", before),
            *(word_section(word, self.algorithm, self.text) for word in self.words),
            Section("Result", result),
        ]
