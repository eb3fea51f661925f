import { setImmediate as nextTurn, setTimeout as pause } from 'node:timers/promises';
import * as lsp from 'vscode-languageserver';
import { snippet, textOf } from '../check/wording.ts';
import type { Diagnostic, Fix } from '../diagnostics/diagnostic.ts';
import { viewWarnings } from '../engine/explain/warnings.ts';
import type { Analysis } from './analysis.ts';
import { locationOf, rangeOf, type Script, scriptOf } from './scripts.ts';
import type { Workspace } from './workspace.ts';

/** Keystrokes that are already on their way are checked together. */
const GATHERING_MS = 2;
/** Planning views takes longer than checking them, so it waits for a break in the typing. */
const BREAK_MS = 250;
const MOST_PER_SCRIPT = 1000;

/** Keeps the editor's diagnostics in step with the workspace. */
export class Publisher {
  private turn = 0;
  private published = new Set<string>();
  private readonly planned = new WeakMap<Analysis, Diagnostic[]>();
  /** The last warnings from plans, by the text of their statements. They stand in until the next are known. */
  private standing = new Map<string, Diagnostic>();

  constructor(
    private readonly workspace: Workspace,
    private readonly send: (params: lsp.PublishDiagnosticsParams) => void,
    private readonly versionOf: (uri: string) => number | undefined,
  ) {}

  /** Gives way to any later call. */
  async refresh(): Promise<void> {
    const turn = ++this.turn;
    await pause(GATHERING_MS);
    if (turn !== this.turn) return;
    const analyses = await this.workspace.current();
    if (turn !== this.turn) return;
    const shown = JSON.stringify(this.publish(analyses));
    await pause(BREAK_MS);
    for (const analysis of analyses) {
      if (turn !== this.turn) return;
      if (this.planned.has(analysis) || analysis.run.diagnostics.length > 0) continue;
      const warnings: Diagnostic[] = [];
      for (const found of viewWarnings(analysis.run, analysis.observations)) {
        warnings.push(...found);
        await nextTurn();
        if (turn !== this.turn) return;
      }
      this.planned.set(analysis, warnings);
    }
    if (turn !== this.turn) return;
    if (JSON.stringify(this.gather(analyses)) !== shown) this.publish(analyses);
    this.standing = new Map(analyses.flatMap((analysis) => this.warningsByStatement(analysis)));
  }

  private publish(analyses: readonly Analysis[]): [string, lsp.Diagnostic[]][] {
    const gathered = this.gather(analyses);
    const uris = new Set(gathered.map(([uri]) => uri));
    for (const uri of this.published) if (!uris.has(uri)) this.send({ uri, diagnostics: [] });
    for (const [uri, diagnostics] of gathered) this.send({ uri, version: this.versionOf(uri), diagnostics });
    this.published = uris;
    return gathered;
  }

  /** By URI. A script that two others include has each of its mistakes once. */
  private gather(analyses: readonly Analysis[]): [string, lsp.Diagnostic[]][] {
    const byUri = new Map<string, Map<string, Diagnostic>>();
    for (const analysis of analyses) {
      for (const { uri } of analysis.scripts.values()) if (!byUri.has(uri)) byUri.set(uri, new Map());
      const fromPlans = this.planned.get(analysis) ?? this.warningsByStatement(analysis).map(([, found]) => found);
      for (const found of [...analysis.diagnostics, ...fromPlans]) {
        byUri.get(scriptOf(found.span).uri)?.set(`${found.span.start} ${found.message}`, found);
      }
    }
    return [...byUri].map(([uri, found]) => [uri, [...found.values()].slice(0, MOST_PER_SCRIPT).map(forEditor)]);
  }

  private warningsByStatement(analysis: Analysis): [string, Diagnostic][] {
    const planned = this.planned.get(analysis);
    const atName = new Map(planned?.map((found) => [found.span, found]));
    return [...analysis.observations.occurrences.values()].flatMap(({ declares, name: { span }, statement }) => {
      const found = declares === 'view' && (planned ? atName.get(span) : this.standing.get(textOf(statement)));
      return found ? [[textOf(statement), { ...found, span }]] : [];
    });
  }
}

function forEditor({ severity, code, message, hint, span, notes }: Diagnostic): lsp.Diagnostic {
  return {
    range: rangeOf(span),
    severity: severity === 'error' ? lsp.DiagnosticSeverity.Error : lsp.DiagnosticSeverity.Warning,
    code,
    source: 'iql',
    message: hint ? `${message}\nhint: ${hint}` : message,
    relatedInformation: notes?.map((note) => ({ location: locationOf(note.span), message: note.message })),
  };
}

/** For the diagnostics on the lines of `range`. */
export function quickFixes({ diagnostics }: Analysis, script: Script, range: lsp.Range): lsp.CodeAction[] {
  return diagnostics.flatMap((diagnostic) => {
    const { fix, span } = diagnostic;
    const { start, end } = rangeOf(span);
    if (!fix || scriptOf(span).uri !== script.uri || end.line < range.start.line || start.line > range.end.line)
      return [];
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
