"""Build XLSX and PDF files in memory, and attach files to a chat."""

import io
from itertools import accumulate

import openpyxl

from agent.attachments import attach_file
from agent.settings import load_settings
from agent.toolbox.builtin.documents import documents
from agent.toolbox.builtin.sql import sql
from agent.toolbox.tool import ToolContext
from agent.workspace import Workspace


def build_workbook(**sheets):
    """Return an XLSX file with one sheet for each keyword, whose value is the sheet's rows."""
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return serialize_document(workbook)


def serialize_document(document):
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def build_pdf(*pages, is_encrypted=False):
    """Return a PDF with one page for each text in `pages`. An empty text gives an image-only page."""
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    page_references = []
    for text in pages:
        text_operators = "".join(f"({line}) ' " for line in text.splitlines())
        image = "q 99 0 0 99 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q"
        stream = f"BT /F 10 Tf 12 TL 40 800 Td {text_operators} ET" if text else image
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents {len(objects)} 0 R "
            "/Resources << /Font << /F 3 0 R >> >> >>"
        )
        page_references.append(f"{len(objects)} 0 R")
    objects[1] = f"<< /Type /Pages /Count {len(page_references)} /Kids [{' '.join(page_references)}] >>"
    parts = ["%PDF-1.4\n", *(f"{number} 0 obj\n{body}\nendobj\n" for number, body in enumerate(objects, 1))]
    *offsets, xref_offset = accumulate(map(len, parts))
    xref_entries = "".join(f"{offset:010} 00000 n \n" for offset in offsets)
    encryption = (
        f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >>" * is_encrypted
    )
    trailer = f"trailer\n<< /Size {len(parts)} /Root 1 0 R {encryption} >>\nstartxref\n{xref_offset}\n%%EOF"
    return f"{''.join(parts)}xref\n0 {len(parts)}\n0000000000 65535 f \n{xref_entries}{trailer}".encode()


class AttachmentChat:
    """A chat that stores attachments in `directory`, and calls the sql and documents tools on them."""

    def __init__(self, directory, **settings):
        self.directory = directory
        self.workspace = Workspace(load_settings(**settings), files_directory=directory)

    def attach_file(self, name, data):
        return attach_file(self.directory, name, data.encode() if isinstance(data, str) else data)

    def run_sql(self, query, database="", **context):
        return sql.call({"query": query, "database": database}, ToolContext(self.workspace, **context))

    def query_rows(self, query):
        return list(self.run_sql(query).table.rows)

    def search_documents(self, max_characters=4_000, **arguments):
        return documents.call(arguments, ToolContext(self.workspace, max_characters=max_characters))
