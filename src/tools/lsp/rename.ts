import { basename } from 'node:path';
import type { IToken } from 'chevrotain';
import { LSPErrorCodes, ResponseError, type TextEdit, type WorkspaceEdit } from 'vscode-languageserver';
import * as t from '../../../grammar/tokens.ts';
import type { Fix, Span } from '../../core/diagnostics/diagnostic.ts';
import { showName } from '../../core/typed/type.ts';
import { SYSTEM } from '../../language/checker/catalog/catalog.ts';
import { splitName } from '../../language/checker/catalog/schema-graph.ts';
import { MAIN } from '../../language/checker/catalog/schemas.ts';
import { isLibraryName } from '../../language/checker/context/library.ts';
import type { Occurrence } from '../../language/checker/context/observations.ts';
import { quoted } from '../../language/checker/context/wording.ts';
import { wordOf } from '../../language/syntax/leaves.ts';
import { scan } from '../../language/syntax/scan.ts';
import { STATEMENT_WORDS, spanOf, spellName, textOf, unquote } from '../../language/syntax/source-text.ts';
import { Analysis } from './analysis.ts';
import { declarationsOf, placeKey, type Usage } from './navigation.ts';
import { rangeOf, type Script, scriptOf } from './scripts.ts';
import type { Workspace } from './workspace.ts';

const BY_STEP = 'belongs to a schema, where a `rename` step renames it';

function refuse(reason: string): never {
  throw new ResponseError(LSPErrorCodes.RequestFailed, reason);
}

const isField = ({ declares }: Occurrence) => declares === 'field' || declares === 'column';
const isTopLevel = ({ declares }: Occurrence) =>
  !!declares && ['table', 'view', 'let', 'schema', 'pathway', 'template'].includes(declares);

/** Throws, with the reason, if the name cannot be renamed at all. */
export function checkRenamable(occurrence: Occurrence, usages: readonly Usage[]): void {
  const name = quoted(occurrence.name.text);
  if (occurrence.library) refuse(`${name} belongs to the standard library`);
  if (declarationsOf(occurrence).length === 0) refuse(`${name} is not declared in a script`);
  if (declarationsOf(occurrence).some((it) => it.name.text !== occurrence.name.text)) refuse(`${name} ${BY_STEP}`);
  for (const { analysis, declarations } of usages) {
    const all = [...declarations];
    if (all.some((it) => it.declares !== 'local')) refuseForSchemas(analysis, occurrence.name.text, all);
    if (all.some(({ fromFile }) => fromFile)) refuse(`${name} is found by its name in the table's file`);
    const reach = all.some((it) => it.declares !== 'local') ? undefined : all[0].statement;
    const hidden = analysis.run.diagnostics.length > 0 && unresolved(analysis, occurrence.name.text, reach);
    if (!hidden) continue;
    refuse(`an error hides what ${name} means in ${lineOf(hidden)}; mend it first`);
  }
}

function lineOf(span: Span): string {
  return `line ${rangeOf(span).start.line + 1} of ${basename(span.file.name)}`;
}

/** Steps and unions go by the text of a name, so no check could show that a new one means the same to them. */
function refuseForSchemas({ observations, run }: Analysis, word: string, declarations: readonly Occurrence[]): void {
  const isMention = (token: IToken) => t.is(token, t.Word) && wordOf(token) === word;
  const step = observations.steps.find((span) => scan({ name: '', text: textOf(span) }).tokens.some(isMention));
  if (step) refuse(`a step mentions ${quoted(word)} in ${lineOf(step)}`);
  const { schemas } = run.catalog;
  const kinds = new Set(declarations.map(({ declares }) => declares));
  if (kinds.has('table') && splitName(schemas, word)[0] !== MAIN) refuse(`${quoted(word)} ${BY_STEP}`);
  const union = schemas.definitions.find(({ kind }) => kind === 'union');
  if (union && (['table', 'view', 'column', 'field'] as const).some((kind) => kinds.has(kind))) {
    refuse(`the union ${quoted(union.name)} matches tables and columns by name`);
  }
}

/** A place where the word is written, but the checker did not get to say what it means. */
function unresolved(analysis: Analysis, word: string, within: Span | undefined): Span | undefined {
  const files = within
    ? [scriptOf(within)]
    : [...analysis.scripts.values()].filter(({ text }) => text.includes(word.split('`')[0]));
  return files.flatMap((file) => {
    const resolved = new Set(analysis.namesIn(file).flatMap(({ kind, name }) => (kind ? name.span.start : [])));
    return scan(file)
      .tokens.filter((token) => t.is(token, t.Word) && wordOf(token) === word && !resolved.has(token.startOffset))
      .map((token) => spanOf(file, token))
      .filter(({ start }) => !within || (within.start <= start && start < within.end));
  })[0];
}

/** The edits, once checking the edited scripts has shown that every name still means what it did. */
export async function rename(
  occurrence: Occurrence,
  usages: readonly Usage[],
  typed: string,
  workspace: Workspace,
): Promise<WorkspaceEdit> {
  checkRenamable(occurrence, usages);
  const name = /^`.*`$/s.test(typed) ? unquote(typed) : typed.trim();
  if (name === occurrence.name.text) return { changes: {} };
  if (!name || /[\r\n]/.test(name)) refuse('a name has at least one character, and no line break');
  const namesField = declarationsOf(occurrence).some(isField);
  if (!namesField) refuseTaken(name, usages);
  const spelling = namesField ? showName(name) : STATEMENT_WORDS.includes(name) ? `\`${name}\`` : spellName(name);

  const edits = editsByScript(usages.flatMap((usage) => editsOf(usage, spelling)));
  const edited = [...edits].map(([script, fixes]) => script.withText(applied(script.text, fixes)));
  const sources = workspace.sources(edited);
  for (const { analysis: before } of usages) {
    const after = await Analysis.of(sources.again(before.root), sources);
    const known = new Set(before.run.diagnostics.map(({ message }) => message));
    if (after.run.diagnostics.length > before.run.diagnostics.length) {
      const [mistake] = [
        ...after.run.diagnostics.filter(({ message }) => !known.has(message)),
        ...after.run.diagnostics,
      ];
      refuse(`the name ${quoted(name)} would cause an error: ${mistake.message}`);
    }
    if (bindingsOf(after) !== bindingsOf(before)) refuse(`${quoted(name)} would clash with another use of that name`);
  }
  const forEditor = ({ span, text }: Fix): TextEdit => ({ range: rangeOf(span), newText: text });
  return { changes: Object.fromEntries([...edits].map(([{ uri }, fixes]) => [uri, fixes.map(forEditor)])) };
}

function refuseTaken(name: string, usages: readonly Usage[]): void {
  if (isLibraryName(name) || name === SYSTEM) refuse(`${quoted(name)} belongs to the standard library`);
  for (const { analysis, declarations } of usages) {
    if (![...declarations].some(isTopLevel)) continue;
    const holder = [...analysis.observations.occurrences.values()].find(
      (it) => isTopLevel(it) && it.name.text === name,
    );
    if (holder) refuse(`there is already a ${holder.declares} named ${quoted(name)}`);
  }
}

/** A field or key without a label gets one if only it, or only what it takes its name from, is renamed. */
function editsOf({ declarations, uses }: Usage, spelling: string): Fix[] {
  return [...new Set([...declarations, ...uses])].flatMap((occurrence) => {
    const { name, unlabelled } = occurrence;
    const renamed = { span: name.span, text: spelling };
    if (!unlabelled || (uses.has(occurrence) && declarations.has(occurrence))) return renamed;
    const { span, sign } = unlabelled;
    const label = (text: string) => ({ span: { ...span, end: span.start }, text: `${text}${sign} ` });
    return uses.has(occurrence) ? [label(textOf(name.span)), renamed] : label(spelling);
  });
}

/** In order, with the edits that start at one place made one. */
function editsByScript(all: readonly Fix[]): Map<Script, Fix[]> {
  const distinct = new Map(all.map((fix) => [`${fix.span.end} ${placeKey(fix.span)}`, fix]));
  const scripts = new Map(all.map(({ span }) => [scriptOf(span).identity, scriptOf(span)]));
  const edits = new Map<Script, Fix[]>();
  for (const fix of [...distinct.values()].sort((a, b) => a.span.start - b.span.start || a.span.end - b.span.end)) {
    const script = scripts.get(scriptOf(fix.span).identity) as Script;
    const fixes = edits.get(script) ?? [];
    const label = fixes.at(-1)?.span.start === fix.span.start ? fixes.pop()?.text : '';
    fixes.push({ span: fix.span, text: label + fix.text });
    edits.set(script, fixes);
  }
  return edits;
}

function applied(text: string, fixes: readonly Fix[]): string {
  const pieces = fixes.map((fix, i) => text.slice(fixes[i - 1]?.span.end ?? 0, fix.span.start) + fix.text);
  return pieces.join('') + text.slice(fixes[fixes.length - 1].span.end);
}

/** Which declaration each use leads to, with both counted in the order of the text, which no renaming changes. */
function bindingsOf({ observations: { occurrences, files } }: Analysis): string {
  const fileNumbers = new Map([...files].map((file, i) => [file, i]));
  const inOrder = (keep: (it: Occurrence) => unknown, startOf: (it: Occurrence) => number) => {
    const fileOf = (it: Occurrence) => fileNumbers.get(it.name.span.file) ?? 0;
    return [...occurrences.values()].filter(keep).sort((a, b) => fileOf(a) - fileOf(b) || startOf(a) - startOf(b));
  };
  const declarations = inOrder(
    (it) => it.declares,
    (it) => (it.unlabelled ?? it.name).span.start,
  );
  const numbers = new Map(declarations.map((it, i) => [it, i]));
  const numbered = (some: readonly Occurrence[]) => some.map((it) => numbers.get(it)).sort();
  const uses = inOrder(
    (it) => it.choices,
    (it) => it.name.span.start,
  );
  return JSON.stringify([
    declarations.map((it) => numbered(it.namesakes)),
    uses.map((it) => it.library?.name ?? numbered(it.uses)),
  ]);
}
