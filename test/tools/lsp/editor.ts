import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { PassThrough } from 'node:stream';
import { pathToFileURL } from 'node:url';
import { expect, vi } from 'vitest';
import { createProtocolConnection } from 'vscode-languageserver/node';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { serve } from '../../../src/tools/lsp/server.ts';
import { folderWith } from '../../support/folder.ts';

/** An editor that speaks the protocol to a server in this process. In the text of a document, `‸` is the cursor. */
export async function editorWith(files = {}) {
  const folder = folderWith(files);
  const [up, down] = [new PassThrough(), new PassThrough()];
  serve(up, down);
  const connection = createProtocolConnection(down, up);
  const published = new Map();
  connection.onNotification('textDocument/publishDiagnostics', (params) => published.set(params.uri, params));
  connection.listen();
  const rootUri = pathToFileURL(folder).href;
  const { capabilities } = await connection.sendRequest('initialize', { processId: null, rootUri, capabilities: {} });

  const documents = new Map();
  let cursor = {};
  const uriOf = (name) => (name.includes(':') ? name : pathToFileURL(path.join(folder, name)).href);
  const textOnDisk = (uri) => (existsSync(new URL(uri)) ? readFileSync(new URL(uri), 'utf8') : '');
  const documentAt = (uri) => documents.get(uri) ?? TextDocument.create(uri, 'iql', 0, textOnDisk(uri));
  return {
    folder,
    capabilities,
    connection,
    published,
    uriOf,
    textAt: ({ uri = cursor.textDocument.uri, range }) => documentAt(uri).getText(range),
    ask: (method, params = {}) => connection.sendRequest(`textDocument/${method}`, { ...cursor, ...params }),
    tell: (method, name) =>
      connection.sendNotification(`textDocument/${method}`, { textDocument: { uri: uriOf(name) } }),

    type(marked, name = 'main.iql') {
      const [uri, text] = [uriOf(name), marked.replace('‸', '')];
      const version = (documents.get(uri)?.version ?? 0) + 1;
      documents.set(uri, TextDocument.create(uri, 'iql', version, text));
      cursor = { textDocument: { uri }, position: documents.get(uri).positionAt(marked.indexOf('‸')) };
      return connection.sendNotification(`textDocument/${version === 1 ? 'didOpen' : 'didChange'}`, {
        textDocument: { uri, version, languageId: 'iql', text },
        contentChanges: [{ text }],
      });
    },

    /** Waits until a file's diagnostics are these, each written as its severity, code and marked text. */
    async shows(expected, name = 'main.iql') {
      const uri = uriOf(name);
      const brief = ({ severity, code, range }) =>
        `${severity === 1 ? 'error' : 'warning'} ${code} ${documentAt(uri).getText(range)}`;
      await vi.waitFor(
        () => {
          expect(published.get(uri)?.version).toBe(documents.get(uri)?.version);
          expect(published.get(uri).diagnostics.map(brief)).toEqual(expected);
        },
        { interval: 5, timeout: 4000 },
      );
      return published.get(uri).diagnostics;
    },

    /** The texts that an edit gives, by file name. */
    edited: ({ changes }) =>
      Object.fromEntries(
        Object.entries(changes).map(([uri, edits]) => [
          path.basename(uri),
          TextDocument.applyEdits(documentAt(uri), edits),
        ]),
      ),
  };
}

export async function editing(text, files = {}) {
  const editor = await editorWith(files);
  await editor.type(text);
  return editor;
}
