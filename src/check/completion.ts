import { isCollection, showName } from '../core/type.ts';
import type { SourceFile } from '../diagnostics/diagnostic.ts';
import { Failure } from '../runtime/failure.ts';
import { STATEMENT_WORDS, spellName } from '../syntax/spelling.ts';
import { type Finished, finishAt, HOLE } from '../syntax/unfinished.ts';
import { type Catalog, type Entry, relationKind, SYSTEM } from './catalog.ts';
import type { CheckHost, ScriptFile } from './host.ts';
import { libraryEntries } from './library.ts';
import { GROUPED_FUNCTION, type Scope } from './meaning.ts';
import { type Choices, Observations } from './observations.ts';
import { checkRun } from './script.ts';
import { parametersOf, textOf, typeText } from './wording.ts';

export interface Completion {
  /** What to write, with any backticks that it needs. */
  readonly label: string;
  /** `keyword`, `function`, `variable`, `field`, `table`, `view`, `type` or `option`. */
  readonly kind: string;
  /** Its type or its parameters. */
  readonly detail: string;
  /** Markdown. */
  readonly doc?: string;
}

const OPENING_WORDS = ['if', 'lambda', 'let', 'not', 'true', 'false', 'null', 'Void'];
const JOINING_WORDS = ['and', 'or', 'div', 'mod', 'then', 'else', 'in', 'asc', 'desc', 'to', 'where'];
const CLAUSE_WORDS = ['from', 'into', 'key', 'references', 'set', 'to', 'where', 'with'];

const WITHOUT_FILES: CheckHost = {
  include() {
    throw new Failure('unreadable-script', 'completion reads no files');
  },
  describeSchema: async () => [],
  describeSource: async (_, declared) => [...declared],
};

/** What can finish the word before `offset`, after the statements of `catalog`. The text may be unfinished. */
export async function completionsAt(text: string, offset: number, catalog: Catalog): Promise<Completion[]> {
  const finished = finishAt(text, offset);
  if (!finished) return [];
  const file = { name: '', text: finished.text, folder: '', identity: null };
  const typed = text.slice(finished.word.start, offset).replace(/^`/, '');
  const found = await completionsFor(finished, file, { root: file, catalog, host: WITHOUT_FILES });
  return found.filter(({ label }) => label.replace(/^`/, '').startsWith(typed));
}

/** All that fits the hole, nearest first. `file` has the finished text, and is `root` or is included by it. */
export async function completionsFor(
  { hole, previous }: Finished,
  file: SourceFile,
  { root, catalog, host }: { root: ScriptFile; catalog: Catalog; host: CheckHost },
): Promise<Completion[]> {
  const observations = new Observations();
  const declared = { text: HOLE, span: { file, start: hole, end: hole } };
  const names = catalog.names.set(HOLE, { kind: 'invalid', declared });
  await checkRun([root], { ...catalog, names }, { ...host, observations });
  const found = [...observations.occurrences.values()].find(
    ({ name: { span } }) => span.file === file && span.start === hole,
  );
  const before = previous?.image;
  if (!found?.choices) return found || before === '.' ? [] : keywords(CLAUSE_WORDS);
  const completions = offered(found.choices, observations);
  if (found.choices.kind === 'values') completions.push(...keywords(keywordsAfter(before)));
  const byLabel = new Map<string, Completion>();
  for (const completion of completions) if (!byLabel.has(completion.label)) byLabel.set(completion.label, completion);
  byLabel.delete(HOLE);
  return [...byLabel.values()];
}

function keywordsAfter(previous: string | undefined): string[] {
  if (previous === undefined) return [...STATEMENT_WORDS, ...OPENING_WORDS];
  if (previous === ';' || previous === '|') return ['group by', 'order by', ...OPENING_WORDS];
  return /[\p{L}\p{N}_'`)\]}]$|>>$/u.test(previous) ? [...JOINING_WORDS, ...OPENING_WORDS] : OPENING_WORDS;
}

function keywords(words: readonly string[]): Completion[] {
  return words.map((label) => ({ label, kind: 'keyword', detail: '' }));
}

function offered(choices: Choices, observations: Observations): Completion[] {
  if (choices.kind === 'words') return choices.words.map((label) => ({ label, kind: choices.of, detail: '' }));
  if (choices.kind === 'fields') {
    const { names, fields } = choices.record;
    return (names ?? []).map((name, i) => ({ label: showName(name), kind: 'field', detail: typeText(fields[i]) }));
  }
  const { catalog } = choices;
  const names = (choices.kind === 'values' && choices.scope.origin?.names) || catalog.names;
  const declared = [...names]
    .filter(([name]) => fits(choices.kind, name, catalog))
    .sort(([one], [other]) => one.localeCompare(other))
    .map(([name, entry]) => ({ label: spellName(name), ...describeEntry(name, entry, catalog, observations) }));
  if (choices.kind !== 'values') return declared;
  const library = libraryEntries().map(({ name, parameters, doc }) => ({
    label: name,
    kind: parameters.length > 0 ? 'function' : 'variable',
    detail: [name, ...parameters].join(' '),
    doc,
  }));
  return [...locals(choices.scope), ...declared, ...library, { label: SYSTEM, kind: 'table', detail: 'schema' }];
}

function fits(place: Choices['kind'], name: string, { declarations: { tables, views } }: Catalog): boolean {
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
