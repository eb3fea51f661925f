import type { SourceFile } from '../../core/diagnostics/diagnostic.ts';
import { isCollection, showName } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import { readRows } from '../pathways/shapes/tables.ts';
import { shapeNow } from '../pathways/shapes.ts';
import { parseScript } from '../syntax/parse.ts';
import { STATEMENT_WORDS, spellName, textOf } from '../syntax/source-text.ts';
import { type Finished, finishAt, HOLE } from '../syntax/unfinished.ts';
import { type Catalog, type Entry, relationKind, SYSTEM } from './catalog/catalog.ts';
import { descriptionOf } from './catalog/descriptions.ts';
import type { SchemaShape } from './catalog/schemas.ts';
import type { CheckHost, ScriptFile, ScriptStatement } from './context/host.ts';
import { libraryEntries } from './context/library.ts';
import { GROUPED_FUNCTION, type Scope } from './context/meaning.ts';
import { type Choices, Observations } from './context/observations.ts';
import { parametersOf, typeText } from './context/wording.ts';
import { isOrdered, needsOf } from './folders/needs.ts';
import { declaredBy } from './folders/units.ts';
import { checkRun } from './script.ts';

interface Completion {
  /** What to write, with any backticks that it needs. */
  readonly label: string;
  /** `keyword`, `function`, `variable`, `field`, `table`, `view`, `schema`, `pathway`, `template`, `type` or `option`. */
  readonly kind: string;
  /** Its type or its parameters. */
  readonly detail: string;
  /** Markdown. */
  readonly doc?: string;
}

const OPENING_WORDS = ['if', 'lambda', 'let', 'not', 'true', 'false', 'null', 'Void'];
const JOINING_WORDS = ['and', 'or', 'div', 'mod', 'then', 'else', 'in', 'asc', 'desc', 'to', 'where'];
const CLAUSE_WORDS = ['env', 'from', 'into', 'key', 'references', 'set', 'to', 'where', 'with'];

const WITHOUT_FILES: CheckHost = {
  include() {
    throw new Failure('unreadable-script', 'completion reads no files');
  },
  isDatabase: () => false,
  describeSchema: async () => [],
  describeSource: async (_, declared) => [...declared],
};

/** The completions for the word before `offset`, given what `catalog` declares. The text may be unfinished. */
export async function completionsAt(text: string, offset: number, catalog: Catalog): Promise<Completion[]> {
  const finished = finishAt(text, offset);
  if (!finished) return [];
  const file = { name: '', text: finished.text, folder: '', identity: null };
  const typed = text.slice(finished.word.start, offset).replace(/^`/, '');
  const found = await completionsFor(finished, file, { root: file, catalog, host: WITHOUT_FILES });
  return found.filter(({ label }) => label.replace(/^`/, '').startsWith(typed));
}

/** All that fits at the cursor, the nearest scope first. `file` has the repaired text, and `root` is or includes it. */
export async function completionsFor(
  { hole, previous }: Finished,
  file: SourceFile,
  { root, catalog, host }: { root: ScriptFile; catalog: Catalog; host: CheckHost },
): Promise<Completion[]> {
  const observations = new Observations();
  const declared = { text: HOLE, span: { file, start: hole, end: hole } };
  const names = catalog.names.set(HOLE, { kind: 'invalid', declared });
  const hasHole = ({ statement: { span } }: ScriptStatement) =>
    span.file === file && span.start <= hole && hole < span.end;
  // The parameters of a function get their types from the views that call it, so none of those may be skipped.
  const isInLet =
    !!host.memory &&
    (host.parse ?? parseScript)(file).script.statements.some(
      (it) => it.kind === 'let' && it.span.start <= hole && hole < it.span.end,
    );
  const select: CheckHost['select'] = (script) => withLatest(script, script.findIndex(hasHole));
  await checkRun(
    [root],
    { ...catalog, names },
    { ...host, observations, select, ...(isInLet && { memory: undefined }) },
  );
  const found = [...observations.occurrences.values()].find(
    ({ name: { span, text } }) => span.file === file && span.start <= hole && hole < span.end && text.endsWith(HOLE),
  );
  const before = previous?.image;
  if (!found && before === 'remote') return keywords(['table', 'schema']);
  if (!found && before === 'traceable') return keywords(['view']);
  if (!found && before === 'blocking') return keywords(['test']);
  if (!found?.choices) return found || before === '.' ? [] : keywords(CLAUSE_WORDS);
  const completions = offered(narrowed(found.choices, found.name.text), observations);
  if (found.choices.kind === 'values') completions.push(...keywords(keywordsAfter(before)));
  const byLabel = new Map<string, Completion>();
  for (const completion of completions) if (!byLabel.has(completion.label)) byLabel.set(completion.label, completion);
  byLabel.delete(HOLE);
  return [...byLabel.values()];
}

/**
 * A declaration in a folder may come to name anything that does not need it, wherever that stands in the order so far.
 * So the one at `place` is moved behind all of those. Only a step, or the end of the folder's declarations, stops it.
 */
function withLatest(script: readonly ScriptStatement[], place: number): readonly ScriptStatement[] {
  // Only the ordering of a folder gives a statement a `library`.
  const isMovable = ({ statement, library }: ScriptStatement) =>
    !!library && isOrdered(statement) && statement.kind !== 'evolve';
  if (place < 0 || !isMovable(script[place])) return script;
  const [ahead, behind] = [script.slice(0, place), [script[place]]];
  const waiting = new Set(declaredBy(script[place].statement).map(({ text }) => text));
  let next = place + 1;
  for (; next < script.length && script[next].library && script[next].statement.kind !== 'evolve'; next++) {
    const { statement } = script[next];
    const waits = needsOf(statement).some(({ name }) => waiting.has(name.text));
    if (waits) for (const { text } of declaredBy(statement)) waiting.add(text);
    (waits || !isOrdered(statement) ? behind : ahead).push(script[next]);
  }
  return [...ahead, ...behind, ...script.slice(next)];
}

/** Where a statement names a table, `S.t` is one name. */
function narrowed(choices: Choices, name: string): Choices {
  if (name === HOLE || !('catalog' in choices)) return choices;
  return { kind: 'shape', shape: shapeNow(choices.catalog, name.slice(0, -`.${HOLE}`.length)) };
}

function keywordsAfter(previous: string | undefined): string[] {
  if (previous === undefined) return [...STATEMENT_WORDS, 'history', 'publish', 'unpublish', ...OPENING_WORDS];
  if (previous === 'explain') return ['missing', 'trace', ...OPENING_WORDS];
  if (previous === ';' || previous === '|') return ['group by', 'order by', ...OPENING_WORDS];
  return /[\p{L}\p{N}_'`)\]}]$|>>$/u.test(previous) ? [...JOINING_WORDS, ...OPENING_WORDS] : OPENING_WORDS;
}

function keywords(words: readonly string[]): Completion[] {
  return words.map((label) => ({ label, kind: 'keyword', detail: '' }));
}

function offered(choices: Choices, observations: Observations): Completion[] {
  if (choices.kind === 'shape') return tablesOf(choices.shape, observations);
  if (choices.kind === 'words') {
    const { of, words } = choices;
    if (of === 'column') return words.map((word) => ({ label: showName(word), kind: 'field', detail: '' }));
    return words.map((word) => ({
      label: of === 'type' || of === 'option' ? word : spellName(word),
      kind: of,
      detail: '',
    }));
  }
  if (choices.kind === 'fields') {
    const { names, fields } = choices.record;
    return (names ?? []).map((name, i) => ({
      label: showName(name),
      kind: 'field',
      detail: typeText(fields[i]),
      doc: observations.fieldOf(choices.record, name)?.description,
    }));
  }
  const { catalog } = choices;
  const names = (choices.kind === 'values' && choices.scope.globals?.names) || catalog.names;
  const inStep = choices.kind === 'values' && choices.inStep;
  const declared = [...names]
    .filter(([name, { kind }]) => (inStep ? kind !== 'relation' : fits(choices.kind, name, catalog)))
    .sort(([one], [other]) => one.localeCompare(other))
    .map(([name, entry]) => ({
      label: spellName(name),
      ...describeEntry(name, entry, catalog, observations),
      doc: descriptionOf(catalog, name).text,
    }));
  if (choices.kind !== 'values') return declared;
  const library = libraryEntries().map(({ name, parameters, doc }) => ({
    label: name,
    kind: parameters.length > 0 ? 'function' : 'variable',
    detail: [name, ...parameters].join(' '),
    doc,
  }));
  if (inStep) return [...locals(choices.scope), ...tablesOf(inStep, observations), ...declared, ...library];
  return [...locals(choices.scope), ...declared, ...library, { label: SYSTEM, kind: 'table', detail: 'schema' }];
}

function tablesOf(shape: SchemaShape, observations: Observations): Completion[] {
  return Array.from(shape, ([name, table]) => ({
    label: spellName(name),
    kind: 'table',
    detail: typeText(readRows(table).type),
    doc: table.origin && observations.tableNamed(table.origin.name)?.description,
  }));
}

function fits(place: Choices['kind'], name: string, { declarations: { tables, views }, schemas }: Catalog): boolean {
  const schema = schemas.definitions.get(name);
  if (schema) return place !== 'tables' || schema.kind === 'base';
  if (schemas.templates.has(name)) return place === 'declared';
  if (place === 'values' || place === 'declared' || tables.has(name)) return true;
  const type = place === 'constructs' && views.get(name)?.definition.type;
  return !!type && isCollection(type) && type.element.kind === 'struct' && !!type.element.names;
}

function describeEntry(name: string, entry: Entry, catalog: Catalog, observations: Observations) {
  if (entry.kind === 'relation') {
    const { tables, views } = catalog.declarations;
    const table = tables.get(name);
    const type = table ? observations.rowOf(table) : views.get(name)?.definition.type;
    return { kind: relationKind(catalog, name), detail: type ? typeText(type) : '' };
  }
  if (entry.kind === 'let' && entry.parameters.length > 0) {
    return { kind: 'function', detail: [name, ...entry.parameters.map(({ span }) => textOf(span))].join(' ') };
  }
  const type = observations.occurrences.get(entry.declared)?.types[0];
  return { kind: 'variable', detail: type ? typeText(type) : '' };
}

function locals(scope: Scope): Completion[] {
  return [...scope.locals].flatMap(([name, meaning]) => {
    if (meaning === GROUPED_FUNCTION) return [];
    const label = spellName(name);
    return meaning.kind === 'function'
      ? { label, kind: 'function', detail: [label, ...parametersOf(meaning)].join(' ') }
      : { label, kind: 'variable', detail: typeText(meaning.type) };
  });
}
