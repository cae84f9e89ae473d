"""Indents and wraps generated SQL, leaving the user's identifiers and SELECTs unchanged."""

from collections.abc import Iterable, Sequence

from sqlglot import exp

LINE = 88
# A placeholder for a line break within an identifier or a user's SELECT, where indenting would
# change the text. It is a lone surrogate, which valid text never holds.
_BREAK = "\ud800"


def verbatim(text: str) -> str:
    """Hides the text's line breaks from `indented`, until `finished` restores them."""
    return text.replace("\n", _BREAK)


def finished(sql: str) -> str:
    """Restores the line breaks that `verbatim` hid."""
    return sql.replace(_BREAK, "\n")


def identifier(name: str, dialect: str) -> str:
    return verbatim(exp.to_identifier(name, quoted=True).sql(dialect))


def qualified(name: Sequence[str], dialect: str) -> str:
    return ".".join(identifier(part, dialect) for part in name)


def indented(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")


def bracketed(text: str) -> str:
    return f"(\n{indented(text)}\n)" if "\n" in text or len(text) > LINE else f"({text})"


def listed(items: Iterable[str], separator: str = ",") -> str:
    """Joins the items with `separator`, starting a new line at about LINE characters."""
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + len(item) < LINE:
            lines[-1] += f"{separator} {item}"
        else:
            lines.append(item)
    return f"{separator}\n".join(lines)


def select(columns: str, source: str, condition: str = "", hint: str | None = None) -> str:
    """A SELECT statement: on one line if it fits, and otherwise with a line for each clause."""
    head = f"SELECT /*+ {hint} */" if hint else "SELECT"
    clauses = [
        f"{head}\n{indented(columns)}" if "\n" in columns else f"{head} {columns}",
        f"FROM {source}",
    ]
    if condition:
        clauses.append(f"WHERE {condition}")
    line = " ".join(clauses)
    return line if "\n" not in line and len(line) <= LINE else "\n".join(clauses)
