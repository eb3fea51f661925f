import * as lsp from 'vscode-languageserver';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { version } from '../../../package.json';
import type { Occurrence } from '../../language/checker/context/observations.ts';
import { formatScript } from '../../language/formatter/format.ts';
import { PROJECT_FILE } from '../../warehouse/script-folders.ts';
import type { Analysis } from './analysis.ts';
import { completions, TRIGGERS } from './completion.ts';
import { connectionOn } from './connection.ts';
import { Publisher, quickFixes } from './diagnostics.ts';
import { hover } from './hover.ts';
import { includersOf } from './includers.ts';
import { declarationsOf, definitions, references, type Usage, usagesOf } from './navigation.ts';
import { documentSymbols, inlayHints } from './outline.ts';
import { checkRenamable, rename } from './rename.ts';
import { LONGEST_SCRIPT, pathOf, rangeOf, type Script, scriptOf } from './scripts.ts';
import { LEGEND, semanticTokens } from './semantic-tokens.ts';
import { outdated, Workspace } from './workspace.ts';

const CAPABILITIES: lsp.ServerCapabilities = {
  textDocumentSync: { openClose: true, change: lsp.TextDocumentSyncKind.Incremental, save: true },
  hoverProvider: true,
  completionProvider: { triggerCharacters: TRIGGERS },
  definitionProvider: true,
  referencesProvider: true,
  documentHighlightProvider: true,
  renameProvider: { prepareProvider: true },
  documentSymbolProvider: true,
  documentFormattingProvider: true,
  codeActionProvider: { codeActionKinds: [lsp.CodeActionKind.QuickFix] },
  semanticTokensProvider: { legend: LEGEND, full: true },
  inlayHintProvider: true,
};

export function serve(input: NodeJS.ReadableStream, output: NodeJS.WritableStream): void {
  const connection = connectionOn(input, output);
  const workspace = new Workspace();
  let client: lsp.ClientCapabilities = {};
  connection.onInitialize(({ capabilities, workspaceFolders, rootUri }) => {
    client = capabilities;
    workspace.roots = (workspaceFolders?.length ? workspaceFolders : [{ uri: rootUri ?? '' }]).flatMap(
      ({ uri }) => pathOf(uri) ?? [],
    );
    workspace.folder = workspace.roots[0] ?? workspace.folder;
    return { capabilities: CAPABILITIES, serverInfo: { name: 'iql', version } };
  });
  connection.onInitialized(() => {
    if (!client.workspace?.didChangeWatchedFiles?.dynamicRegistration) return;
    const watchers = [{ globPattern: '**/*.{iql,csv,tsv,gz}' }, { globPattern: `**/${PROJECT_FILE}` }];
    connection.client.register(lsp.DidChangeWatchedFilesNotification.type, { watchers }).catch(logTo(connection));
  });
  answerRequests(connection, workspace, followDocuments(connection, workspace));
  connection.listen();
}

function logTo(connection: lsp.Connection) {
  return (error: unknown) => connection.console.error(String(error));
}

function followDocuments(connection: lsp.Connection, workspace: Workspace): Publisher {
  const documents = new lsp.TextDocuments(TextDocument);
  const log = logTo(connection);
  const publisher = new Publisher(
    workspace,
    (params) => connection.sendDiagnostics(params).catch(log),
    (uri) => documents.get(uri)?.version,
  );
  const publishing =
    <Event>(change: (event: Event) => void) =>
    (event: Event) => {
      change(event);
      publisher.refresh().catch(log);
    };
  documents.onDidChangeContent(publishing(({ document }) => workspace.setText(document.uri, document.getText())));
  documents.onDidClose(publishing(({ document }) => workspace.close(document.uri)));
  documents.onDidSave(publishing(() => workspace.filesChanged()));
  connection.onDidChangeWatchedFiles(publishing(() => workspace.filesChanged()));
  connection.onShutdown(() => publisher.stop());
  documents.listen(connection);
  return publisher;
}

interface Request {
  readonly textDocument: lsp.TextDocumentIdentifier;
  readonly position?: lsp.Position;
}

interface Context {
  readonly script: Script;
  readonly offset: number;
  /** The analysis of the script, of its project, or of a script that includes it. */
  readonly analysis: Analysis;
  readonly analyses: readonly Analysis[];
}

function answerRequests(connection: lsp.Connection, workspace: Workspace, publisher: Publisher): void {
  /** The answer is null for a document that is not open, or is too long. One that reaches into closed files looks at the disk first. */
  const about =
    <Params extends Request, Result>(
      answer: (context: Context, params: Params) => Result,
      depth: 'quick' | 'whole' | 'disk' = 'whole',
    ) =>
    async (params: Params): Promise<Awaited<Result> | null> => {
      const script = workspace.open.get(params.textDocument.uri);
      if (!script || script.text.length > LONGEST_SCRIPT) return null;
      if (depth === 'disk' && workspace.noticeChanges()) publisher.refresh().catch(logTo(connection));
      const quick = await workspace.current();
      const analyses = depth === 'quick' ? quick : await Promise.all(quick.map((it) => workspace.whole(it)));
      const analysis = analyses.find(({ scripts }) => scripts.get(script.identity) === script);
      if (!analysis) throw outdated();
      const offset = params.position ? script.offsetAt(params.position) : 0;
      return await answer({ script, offset, analysis, analyses }, params);
    };
  const aboutName = <Params extends Request, Result>(
    answer: (name: Occurrence, usages: Usage[], params: Params) => Result,
    depth?: 'disk',
  ) =>
    about(({ analysis, analyses, script, offset }, params: Params) => {
      const name = analysis.nameAt(script, offset);
      return name ? answer(name, usagesOf(name, analyses), params) : null;
    }, depth);

  connection.onHover(aboutName(hover));
  connection.onDefinition(about(({ analysis, script, offset }) => definitions(analysis, script, offset), 'disk'));
  connection.onReferences(
    aboutName((_, usages, { context }) => references(usages, context.includeDeclaration), 'disk'),
  );
  connection.onDocumentHighlight(
    aboutName((_, usages, { textDocument }) =>
      references(usages, true).flatMap(({ uri, range }) => (uri === textDocument.uri ? { range } : [])),
    ),
  );
  connection.onPrepareRename(
    aboutName((name, usages) => {
      checkRenamable(name, usages);
      return rangeOf(name.name.span);
    }),
  );
  connection.onRenameRequest(
    about(async ({ analysis, analyses, script, offset }, { newName }) => {
      const name = analysis.nameAt(script, offset);
      if (!name) return null;
      const shared = declarationsOf(name).filter(({ declares }) => declares !== 'local');
      const closed =
        shared.length > 0
          ? await includersOf(
              shared.map((it) => scriptOf(it.name.span)),
              analyses,
              workspace,
            )
          : [];
      return rename(name, usagesOf(name, [...analyses, ...closed]), newName, workspace);
    }, 'disk'),
  );
  connection.onCompletion(
    about(({ analysis, script, offset }, { context }) => {
      const isTriggered = context?.triggerKind === lsp.CompletionTriggerKind.TriggerCharacter;
      return completions(workspace, analysis.root, script, offset, isTriggered);
    }, 'quick'),
  );
  connection.onCodeAction(about(({ analysis, script }, { range }) => quickFixes(analysis, script, range), 'quick'));
  connection.onDocumentSymbol(about(({ analysis, script }) => documentSymbols(analysis.namesIn(script)), 'quick'));
  connection.onDocumentFormatting(about(({ script }) => formatting(script), 'quick'));
  connection.languages.inlayHint.on(
    about(({ analysis, script }, { range }) => inlayHints(analysis.namesIn(script), range), 'quick'),
  );
  const tokens = about(({ analysis, script }) => semanticTokens(script, analysis.namesIn(script)));
  connection.languages.semanticTokens.on(async (params) => (await tokens(params)) ?? { data: [] });
}

function formatting(file: Script): lsp.TextEdit[] {
  const newText = formatScript(file) ?? file.text;
  return newText === file.text ? [] : [{ range: rangeOf({ file, start: 0, end: file.text.length }), newText }];
}
