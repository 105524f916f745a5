"""Tokenises by a TextMate grammar, as far as Cleave's uses the format. Its patterns mean the same to `re` as to
Oniguruma. Debian has no light TextMate engine."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

Rule = dict[str, Any]


class Grammar:
    def __init__(self, grammar: Rule) -> None:
        self.grammar = grammar

    def scopes(self, text: str) -> list[str]:
        """The innermost scope of each character, or an empty text."""
        stack = [self.grammar]
        found: list[str] = []
        for line in text.splitlines(keepends=True):
            scopes = [""] * len(line)
            self.scan(line, 0, stack, scopes)
            found += scopes
        return found

    def rules(self, rule: Rule) -> Iterator[Rule]:
        for include in (pattern["include"] for pattern in rule.get("patterns", [])):
            yield from self.rules(self.grammar) if include == "$self" else [self.grammar["repository"][include[1:]]]

    def scan(self, line: str, at: int, stack: list[Rule], scopes: list[str]) -> None:
        """The earliest match wins. Of several, the open rule's end comes first, and then the rules in their order."""
        while True:
            tried = [(stack[-1], "end")] if "end" in stack[-1] else []
            tried += [(rule, "match" if "match" in rule else "begin") for rule in self.rules(stack[-1])]
            matches = [(match, rule, key) for rule, key in tried if (match := re.compile(rule[key]).search(line, at))]
            if not matches:
                return
            match, rule, key = min(matches, key=lambda found: found[0].start())
            assert key == "end" or match.end() > at, "a rule takes no text"
            captures = rule.get("captures" if key == "match" else f"{key}Captures", {})
            for group, capture in [("0", rule), *captures.items()]:
                start, end = match.span(int(group))
                if start >= 0 and "name" in capture:
                    scopes[start:end] = [capture["name"]] * (end - start)
                    self.scan(line[:end], start, [capture], scopes)
            if key == "begin":
                stack.append(rule)
            elif key == "end":
                stack.pop()
            at = match.end()
