"""Tables as Markdown, CSV and LaTeX. Cells are strings, and are escaped for each format."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from tabulate import tabulate

from osrbench.files import write_csv, write_file

# A signed difference is written to CSV as a number, which is not escaped like a formula.
SIGNED_NUMBER_PATTERN = re.compile(r"[+-]\d+\.\d")
LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "−": "$-$",
    **{c: f"$\\{unicodedata.name(c).split()[-1].lower()}$" for c in "αβγδεηθκμπρστω"},
    "λ": r"$\lambda$",  # its Unicode name is "lamda"
}


class BoldCell(str):
    """A cell that is bold in LaTeX and HTML."""


@dataclass
class Table:
    name: str
    title: str
    header: list[str]
    panels: dict[str, list[list[str]]]  # rows by heading; a heading may be empty
    notes: list[str] = field(default_factory=list)

    def to_markdown(self) -> str:
        blocks = [f"**{escape_markdown(self.title)}**"]
        for heading, rows in self.panels.items():
            cells = [list(map(escape_markdown, row)) for row in (self.header, *rows)]
            blocks += [
                escape_markdown(heading),
                tabulate(cells, "firstrow", "github", disable_numparse=True),
            ]
        return "\n\n".join(filter(None, [*blocks, *map(escape_markdown, self.notes)])) + "\n"

    def to_latex(self) -> str:
        """Return a `table` environment that requires no package."""
        column_count = len(self.header)
        title = re.sub(r"^Table \d\. ", "", self.title)  # LaTeX adds the number
        caption = " ".join([title, *self.notes])
        lines = [
            r"\begin{table}",
            r"\centering\footnotesize",
            rf"\caption{{{format_latex_text(caption)}}}",
            rf"\begin{{tabular}}{{l{'c' * (column_count - 1)}}}",
            r"\hline",
            format_latex_row(self.header),
        ]
        for heading, rows in self.panels.items():
            lines.append(r"\hline")
            if heading:
                emphasized = rf"\emph{{{format_latex_text(heading)}}}"
                lines.append(rf"\multicolumn{{{column_count}}}{{l}}{{{emphasized}}} \\")
            lines += map(format_latex_row, rows)
        return "\n".join([*lines, r"\hline", r"\end{tabular}", r"\end{table}", ""])

    def write_files(self, directory: Path, *, latex: bool = True) -> None:
        write_file(directory / f"{self.name}.md", self.to_markdown())
        header = ["Panel", *self.header]
        rows = [
            [heading, *(float(x) if SIGNED_NUMBER_PATTERN.fullmatch(x) else x for x in row)]
            for heading, panel_rows in self.panels.items()
            for row in panel_rows
        ]
        if not any(self.panels):  # no panel has a heading
            header, rows = header[1:], [row[1:] for row in rows]
        write_csv(directory / f"{self.name}.csv", header, rows)
        if latex:
            write_file(directory / f"{self.name}.tex", self.to_latex())


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", " ".join(text.split()))


def format_latex_text(text: str) -> str:
    escaped = " ".join(text.split()).translate(str.maketrans(LATEX_ESCAPES))
    return rf"\textbf{{{escaped}}}" if isinstance(text, BoldCell) else escaped


def format_latex_row(cells: list[str]) -> str:
    return " & ".join(map(format_latex_text, cells)) + r" \\"
