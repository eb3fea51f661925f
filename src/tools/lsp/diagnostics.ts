import { setImmediate as nextTurn, setTimeout as pause } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import * as lsp from 'vscode-languageserver';
import type { Diagnostic, Fix, Span } from '../../core/diagnostics/diagnostic.ts';
import { viewWarnings } from '../../engine/explain/warnings.ts';
import { placeAtApplication } from '../../language/checker/catalog/templates.ts';
import { snippet } from '../../language/checker/context/wording.ts';
import { textOf } from '../../language/syntax/source-text.ts';
import type { Analysis } from './analysis.ts';
import { locationOf, rangeOf, Script, scriptOf } from './scripts.ts';
import type { Workspace } from './workspace.ts';

/** Keystrokes that are already on their way are checked together. */
const GATHERING_MS = 2;
/** The whole check and the views' plans wait for a break in the typing. */
const BREAK_MS = 250;
const MOST_PER_SCRIPT = 1000;

/** The warnings in a view's statement, with offsets from its start. */
type Warnings = { readonly warning: Diagnostic; readonly start: number; readonly end: number }[];

/** Keeps the editor's diagnostics in step with the workspace: at once from a quick check, and later from a whole one. */
export class Publisher {
  private turn = 0;
  /** What was last sent to the editor, by URI. */
  private published = new Map<string, lsp.Diagnostic[]>();
  private readonly settled = new WeakMap<Analysis, Diagnostic[]>();
  /** The last whole check's warnings, by the text of their view. They are shown while a quick check skips it. */
  private standing = new Map<string, Warnings>();

  constructor(
    private readonly workspace: Workspace,
    private readonly send: (params: lsp.PublishDiagnosticsParams) => void,
    private readonly versionOf: (uri: string) => number | undefined,
  ) {}

  /** Publishes the diagnostics. It stops early if it is called again in the meantime. */
  async refresh(): Promise<void> {
    const turn = ++this.turn;
    const isOvertaken = () => turn !== this.turn;
    try {
      await pause(GATHERING_MS);
      if (isOvertaken()) return;
      const analyses = await this.workspace.current();
      if (isOvertaken()) return;
      this.publish(analyses, 'open');
      await pause(BREAK_MS);
      if (isOvertaken()) return;
      if (this.workspace.noticeChanges()) return await this.refresh();
      for (const analysis of analyses) if (!this.settled.has(analysis)) await this.settle(analysis, isOvertaken);
      if (isOvertaken()) return;
      this.publish(analyses, 'changed');
      this.standing = new Map(analyses.flatMap((analysis) => byView(analysis, this.settled.get(analysis) ?? [])));
    } catch (error) {
      if (!isOvertaken()) throw error;
    }
  }

  /** Gives up a refresh that is under way. */
  stop(): void {
    this.turn++;
  }

  private async settle(analysis: Analysis, isOvertaken: () => boolean): Promise<void> {
    if (isOvertaken()) return;
    const { run, observations, diagnostics } = await this.workspace.whole(analysis);
    const found = [...diagnostics];
    for (const warnings of viewWarnings(run, observations)) {
      found.push(...warnings);
      await nextTurn();
      if (isOvertaken()) return;
    }
    if (run.diagnostics.length > 0)
      found.push(...this.standIns(analysis).filter(({ code }) => code === 'not-incremental'));
    this.settled.set(analysis, found);
  }

  private standIns(analysis: Analysis): Diagnostic[] {
    if (this.standing.size === 0) return [];
    return viewStatements(analysis).flatMap((statement) =>
      (this.standing.get(textOf(statement)) ?? []).map(({ warning, start, end }) => ({
        ...warning,
        span: { file: statement.file, start: statement.start + start, end: statement.start + end },
      })),
    );
  }

  /** Sends what has changed, and with `open` that of every open script. One that two others include has each mistake once. */
  private publish(analyses: readonly Analysis[], which: 'open' | 'changed'): void {
    const byUri = new Map<string, Map<string, Diagnostic>>();
    for (const analysis of analyses) {
      for (const { uri } of analysis.scripts.values()) if (!byUri.has(uri)) byUri.set(uri, new Map());
      for (const found of this.settled.get(analysis) ?? [...analysis.diagnostics, ...this.standIns(analysis)]) {
        const placed = placeAtApplication(found);
        byUri.get(scriptOf(placed.span).uri)?.set(`${placed.span.start} ${placed.message}`, placed);
      }
    }
    const earlier = this.published;
    this.published = new Map();
    for (const [uri, { length }] of earlier) if (length > 0 && !byUri.has(uri)) this.send({ uri, diagnostics: [] });
    for (const [uri, found] of byUri) {
      const diagnostics = [...found.values()].slice(0, MOST_PER_SCRIPT).map(forEditor);
      this.published.set(uri, diagnostics);
      const isDue = which === 'open' && this.workspace.open.has(uri);
      if (!isDue && isDeepStrictEqual(diagnostics, earlier.get(uri) ?? [])) continue;
      this.send({ uri, version: this.versionOf(uri), diagnostics });
    }
  }
}

function viewStatements({ observations }: Analysis): Span[] {
  return [...observations.occurrences.values()].filter((it) => it.declares === 'view').map((it) => it.statement);
}

function byView(analysis: Analysis, diagnostics: readonly Diagnostic[]): [string, Warnings][] {
  const warnings = diagnostics.filter(({ code }) => code === 'not-incremental' || code === 'unconditional-join');
  return viewStatements(analysis).flatMap((statement) => {
    const { file, start, end } = statement;
    const own = warnings
      .filter(({ span }) => span.file.name === file.name && start <= span.start && span.end <= end)
      .map((warning) => ({ warning, start: warning.span.start - start, end: warning.span.end - start }));
    return own.length > 0 ? [[textOf(statement), own]] : [];
  });
}

function forEditor({ severity, code, message, hint, span, notes }: Diagnostic): lsp.Diagnostic {
  return {
    range: rangeOf(span),
    severity: severity === 'error' ? lsp.DiagnosticSeverity.Error : lsp.DiagnosticSeverity.Warning,
    code,
    source: 'iql',
    message: hint ? `${message}\nhint: ${hint}` : message,
    relatedInformation: notes?.map((note) =>
      note.span.file instanceof Script
        ? { location: locationOf(note.span), message: note.message }
        : { location: locationOf(span), message: `${note.message}: ${snippet(textOf(note.span))}` },
    ),
  };
}

/** The fixes for the diagnostics on the lines of `range`. */
export function quickFixes({ diagnostics }: Analysis, script: Script, range: lsp.Range): lsp.CodeAction[] {
  return diagnostics.flatMap((diagnostic) => {
    const { fix, span } = diagnostic;
    if (!fix || scriptOf(span).uri !== script.uri) return [];
    const { start, end } = rangeOf(span);
    if (end.line < range.start.line || start.line > range.end.line) return [];
    return {
      title: titleOf(fix),
      kind: lsp.CodeActionKind.QuickFix,
      diagnostics: [forEditor(diagnostic)],
      isPreferred: true,
      edit: { changes: { [scriptOf(fix.span).uri]: [{ range: rangeOf(fix.span), newText: fix.text }] } },
    };
  });
}

function titleOf({ span, text }: Fix): string {
  if (span.start === span.end) return `Insert ${snippet(text)}`;
  return text ? `Replace ${snippet(textOf(span))} with ${snippet(text)}` : `Remove ${snippet(textOf(span))}`;
}
