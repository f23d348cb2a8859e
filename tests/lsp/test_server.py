"""Drives `stabcheck lsp` with pytest-lsp. STABCHECK is the path of the binary."""

import asyncio
import json
import os
import re
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

import pytest
import pytest_lsp
from lsprotocol import types
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities

pytestmark = pytest.mark.asyncio

BASE = """program Base
atomicity low
graphs path:2
process i {
    // Whether it shines.
    public lit: bool
    private 𝑥, seen: bool
    action look[j in nbrs]: 𝑥 != j.lit -> { seen := j.lit }
}
def All = forall u in procs: u.lit
"""
DERIVED = 'program Derived extends "bäse 1.gc"\nproperty p: closed All\n'
SERVER = ClientServerConfig(server_command=[os.environ["STABCHECK"], "lsp"])


@pytest_lsp.fixture(config=SERVER)  # type: ignore[untyped-decorator]
async def client(lsp_client: LanguageClient) -> AsyncIterator[None]:
    capabilities = client_capabilities("visual-studio-code")
    await lsp_client.initialize_session(types.InitializeParams(capabilities=capabilities))
    yield
    await lsp_client.shutdown_session()


class Document:
    """A text that is open in the client."""

    def __init__(self, client: LanguageClient, uri: str, text: str) -> None:
        self.client, self.text, self.version = client, text, 1
        self.id = types.TextDocumentIdentifier(uri)
        client.diagnostics.pop(uri, None)
        item = types.TextDocumentItem(uri, "stabcheck", self.version, text)
        client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def replace_text(self, text: str) -> None:
        self.text, self.version = text, self.version + 1
        self.client.text_document_did_change(
            types.DidChangeTextDocumentParams(
                types.VersionedTextDocumentIdentifier(version=self.version, uri=self.id.uri),
                [types.TextDocumentContentChangeWholeDocument(text)],
            )
        )

    async def wait_for_diagnostics(self) -> Sequence[types.Diagnostic]:
        """Waits for the next diagnostics that the server publishes for this document."""
        async with asyncio.timeout(60):
            while self.id.uri not in self.client.diagnostics:
                await self.client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        return self.client.diagnostics.pop(self.id.uri)

    def find_position_after(self, prefix: str) -> types.Position:
        return find_position_after(self.text, prefix)

    async def get_completion_labels(self, prefix: str) -> set[str]:
        params = types.CompletionParams(self.id, self.find_position_after(prefix))
        items = await self.client.text_document_completion_async(params)
        assert isinstance(items, Sequence)
        return {item.label for item in items}

    async def get_hover_text(self, prefix: str) -> str | None:
        params = types.HoverParams(self.id, self.find_position_after(prefix))
        if hover := await self.client.text_document_hover_async(params):
            assert isinstance(hover.contents, types.MarkupContent)
            return hover.contents.value
        return None


def find_position_after(text: str, prefix: str) -> types.Position:
    """Returns the position after the first occurrence of `prefix` in `text`."""
    *previous_lines, line = text[: text.index(prefix) + len(prefix)].split("\n")
    return types.Position(len(previous_lines), len(line.encode("utf-16-le")) // 2)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_diagnostics_update_on_edit(client: LanguageClient, line_end: str) -> None:
    clean = BASE.replace("\n", line_end)
    base = Document(client, "untitled:Untitled-1", clean)
    assert not await base.wait_for_diagnostics()

    base.replace_text(clean.replace("seen :=", "sean :="))
    [typo] = await base.wait_for_diagnostics()
    assert typo.range == types.Range(
        base.find_position_after("-> { "), base.find_position_after("{ sean")
    )
    assert "did you mean `seen`?" in str(typo.message)

    base.replace_text(clean.replace("seen :=", "lit :="))
    [violation] = await base.wait_for_diagnostics()
    assert "public" in str(violation.message)
    assert violation.related_information

    base.replace_text(clean.replace("path:2", "pth:2"))
    [graph] = await base.wait_for_diagnostics()
    assert graph.range.start == base.find_position_after("graphs ")

    client.text_document_did_close(types.DidCloseTextDocumentParams(base.id))
    assert not await base.wait_for_diagnostics()


async def test_hover_shows_the_declaration(client: LanguageClient) -> None:
    base = Document(client, "untitled:1", BASE)
    assert (
        await base.get_hover_text("u.l")
        == "```stabcheck\n// Whether it shines.\npublic lit: bool\n```"
    )
    assert await base.get_hover_text("!= ") == "```stabcheck\nj in nbrs\n```"
    assert await base.get_hover_text("in pro") == "The set of all processes, `1..n`."
    assert await base.get_hover_text("// Whe") is None


async def test_completion_lists_names_in_scope(client: LanguageClient) -> None:
    base = Document(client, "untitled:1", BASE)
    assert {"j", "seen", "All", "nbrs", "forall"} <= await base.get_completion_labels("-> { ")
    global_labels = await base.get_completion_labels("procs: ")
    assert "u" in global_labels
    assert not {"j", "seen"} & global_labels

    base.replace_text(BASE + "def Half = 1.")
    builtin_members = {"nbrs", "in_nbrs", "out_nbrs", "degree", "left", "right"}
    assert (
        await base.get_completion_labels("Half = 1.")
        == {"lit", "𝑥", "seen", "look"} | builtin_members
    )


async def test_resolves_names_across_files(client: LanguageClient, tmp_path: Path) -> None:
    path = tmp_path / "bäse 1.gc"
    path.write_text(BASE, encoding="utf-8")
    derived = Document(client, (tmp_path / "derived.gc").as_uri(), DERIVED)
    assert not await derived.wait_for_diagnostics()

    position = derived.find_position_after("closed A")
    definition = await client.text_document_definition_async(
        types.DefinitionParams(derived.id, position)
    )
    name = types.Range(find_position_after(BASE, "def "), find_position_after(BASE, "def All"))
    assert definition == types.Location(path.as_uri(), name)

    context = types.ReferenceContext(include_declaration=True)
    params = types.ReferenceParams(context=context, text_document=derived.id, position=position)
    references = await client.text_document_references_async(params)
    assert [reference.uri for reference in references or []] == [derived.id.uri, path.as_uri()]

    # An unsaved edit of the base spec applies to the derived spec.
    Document(client, path.as_uri(), BASE.replace("All", "Every"))
    [unknown] = await derived.wait_for_diagnostics()
    assert "unknown name `All`" in str(unknown.message)


async def test_outline_is_in_source_order(client: LanguageClient) -> None:
    params = types.DocumentSymbolParams(Document(client, "untitled:1", BASE).id)
    symbols = await client.text_document_document_symbol_async(params)
    assert [symbol.name for symbol in symbols or []] == ["lit", "𝑥", "seen", "look", "All"]


async def test_formatting_replaces_the_whole_text(client: LanguageClient) -> None:
    base = Document(client, "untitled:1", BASE.replace("    ", "\t"))
    params = types.DocumentFormattingParams(base.id, types.FormattingOptions(4, True))
    full_range = types.Range(types.Position(0, 0), base.find_position_after("u.lit\n"))
    edits = await client.text_document_formatting_async(params)
    assert list(edits or []) == [types.TextEdit(full_range, BASE)]

    base.replace_text("program P def d = (")
    assert await client.text_document_formatting_async(params) is None


@pytest.mark.parametrize("prefix", ["file:", "file://", "file://localhost", "FILE://"])
async def test_accepts_all_local_uri_forms(
    client: LanguageClient, tmp_path: Path, prefix: str
) -> None:
    directory = tmp_path / "100% #1?"
    directory.mkdir()
    base_path = directory / "bäse 1.gc"
    base_path.write_text(BASE, encoding="utf-8")
    directory_uri = prefix + directory.as_uri().removeprefix("file://")
    derived = Document(client, f"{directory_uri}/derived.gc", DERIVED)
    assert not await derived.wait_for_diagnostics()

    params = types.DefinitionParams(derived.id, derived.find_position_after("closed A"))
    location = await client.text_document_definition_async(params)
    assert isinstance(location, types.Location)
    assert location.uri == base_path.as_uri()

    Document(client, f"{directory_uri}/b%c3%a4se%201.gc", BASE.replace("All", "Every"))
    [diagnostic] = await derived.wait_for_diagnostics()
    assert "unknown name `All`" in str(diagnostic.message)


@pytest.mark.parametrize(
    ("methods", "expected_error_codes", "expected_status"),
    [
        ("initialize initialized shutdown exit", [None, None], 0),
        ("initialize initialized exit", [None], 1),
        ("initialize exit", [None], 1),
        ("initialize initialized", [None], 1),
        ("exit", [], 1),
        ("shutdown exit", [-32002], 1),
        ("initialize initialized initialize shutdown exit", [None, -32600, None], 0),
        ("initialize initialized unknown textDocument/hover exit", [None, -32601, -32602], 1),
        ("initialize shutdown textDocument/hover initialized exit", [None, None, -32600], 0),
        ("initialize initialized shutdown shutdown exit", [None, None, -32600], 0),
    ],
)
async def test_follows_the_lifecycle(
    methods: str, expected_error_codes: list[int | None], expected_status: int
) -> None:
    frames = b""
    for index, method in enumerate(methods.split()):
        message: dict[str, Any] = {"jsonrpc": "2.0", "method": method, "params": {}}
        if method not in {"initialized", "exit"}:
            message["id"] = index
        body = json.dumps(message).encode()
        frames += b"Content-Length: %d\r\n\r\n%s" % (len(body), body)

    pipe = asyncio.subprocess.PIPE
    server = await asyncio.create_subprocess_exec(*SERVER.server_command, stdin=pipe, stdout=pipe)
    output, _ = await asyncio.wait_for(server.communicate(frames), timeout=60)
    replies = map(json.loads, re.split(rb"Content-Length: \d+\r\n\r\n", output)[1:])
    assert [reply.get("error", {}).get("code") for reply in replies] == expected_error_codes
    assert server.returncode == expected_status


async def test_navigates_procedures_and_record_fields(client: LanguageClient) -> None:
    text = """program Log
type Entry = record { term: 0..2 }
process i {
    public log: seq(2) of Entry
    // Raises the first term.
    proc bump(entry) { log[1].term := entry.term + 1 }
    action step: not empty(log) -> { bump(last(log)) }
}
action idle: enabled(1) -> { skip }
property p: from true: always (taken(idle) => 1.log' == 1.log)
"""
    document = Document(client, "untitled:Untitled-1", text)
    assert not await document.wait_for_diagnostics()
    assert "Raises the first term.\nproc bump" in str(await document.get_hover_text("{ bu"))
    assert "term: 0..2" in str(await document.get_hover_text("entry.te"))
    assert "last element" in str(await document.get_hover_text("(la"))
    params = types.DefinitionParams(document.id, document.find_position_after("taken(id"))
    definition = await client.text_document_definition_async(params)
    assert isinstance(definition, types.Location)
    assert definition.range.end == document.find_position_after("action idle")

    assert {"bump", "assert", "append", "Entry"} <= await document.get_completion_labels("-> { ")
    after_dot = await document.get_completion_labels("log[1].")
    assert "term" in after_dot
    assert not {"bump", "idle"} & after_dot
    outside_process = await document.get_completion_labels("taken(")
    assert "idle" in outside_process
    assert "bump" not in outside_process
