"""Libraries' objects that tools fill in memory, such as a workbook. We can't read them, so the code tells a change.

Only these libraries count. Running a tool again on any other object, such as an open connection, might repeat a write.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from .ownership import once_per_class, package_of

_PACKAGES = frozenset(
    """
    openpyxl xlsxwriter xlwt docx docxtpl pptx odf fpdf reportlab pypdf PyPDF2 pymupdf fitz pikepdf
    xml lxml bs4 email icalendar ics PIL matplotlib plotly folium graphviz networkx rdflib faiss prettytable
    """.split()  # noqa: SIM905
)
_CHANGES = re.compile(
    r"(add|append|insert|extend|attach|set|put|update|replace|write|draw|create|new|copy|move|merge|paste|render"
    r"|remove|delete|clear|decompose|unwrap|show|multi|plot|bar|scatter|hist|pie|line|rectangle|node|edge)([_A-Z].*)?"
    r"|cell|image|ln|feed|train|SubElement"
)


@once_per_class
def is_document(cls: type) -> bool:
    return any(package_of(base) in _PACKAGES for base in cls.__mro__)


def may_change_one(mentioned: Iterable[str]) -> bool:
    return any(map(_CHANGES.fullmatch, mentioned))
