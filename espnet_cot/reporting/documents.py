"""Tables as Markdown and as LaTeX."""

import re
from collections.abc import Iterable

from espnet_cot.files.markdown import escaped, table
from espnet_cot.reporting.tables import Table

LATEX_WORDS = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum"}
LATEX_WORDS |= {"<": "textless", ">": "textgreater", "|": "textbar"}


def paragraphs(texts: Iterable[str]) -> str:
    return "".join(f"{escaped(text)}\n\n" for text in texts)


def code_block(text: str) -> str:
    return "".join(f"    {line}".rstrip() + "\n" for line in text.splitlines()) + "\n"


def markdown(tables: Iterable[Table]) -> str:
    return "".join(
        f"## {escaped(each.title)}\n\n{table(each.header, each.rows)}\n{paragraphs(_notes(each))}" for each in tables
    )


def latex(tables: Iterable[Table], legend: Iterable[str]) -> str:
    """The first table's caption holds the legend."""
    parts, legend = ["% Needs the packages booktabs and adjustbox.\n"], list(legend)
    for each in tables:
        header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in (each.header, *each.rows))
        lines = [
            r"\begin{table*}\centering",
            rf"\caption{{{_latex(' '.join([f'{each.title}.', *legend, *_notes(each)]))}}}",
            r"\begin{adjustbox}{max width=\textwidth}",
            rf"\begin{{tabular}}{{l{'r' * (len(each.header) - 1)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            *(r"\end{tabular}", r"\end{adjustbox}", r"\end{table*}", ""),
        ]
        parts.append("\n".join(lines))
        legend = []
    return "\n".join(parts)


def _notes(each: Table) -> list[str]:
    return [*each.notes, *(f"Not computed: {', '.join(metrics)}. {why}." for why, metrics in each.not_computed.items())]


def _latex(text: str) -> str:
    def escape(match: re.Match[str]) -> str:
        return f"\\{LATEX_WORDS[match[0]]}{{}}" if match[0] in LATEX_WORDS else f"\\{match[0]}"

    text = re.sub(r"[\\~^<>|&%$#_{}]", escape, " ".join(text.split()))
    return f"{{}}{text}" if text.startswith(("[", "*")) else text  # after \\ these would be read as its options
