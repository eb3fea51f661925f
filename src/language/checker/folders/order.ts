// Puts the statements of a folder's files in the order in which they run: steps with what they need, then the other
// declarations, each after what it needs, then the remaining statements. Of those, the queries that end a file come last.

import type { Diagnostic, Span } from '../../../core/diagnostics/diagnostic.ts';
import { positionAt } from '../../../core/diagnostics/locate.ts';
import type { Name, Statement } from '../../syntax/ast.ts';
import { hasTrait } from '../../syntax/traits.ts';
import { MAIN } from '../catalog/schemas.ts';
import type { ScriptStatement } from '../context/host.ts';
import { isLibraryName } from '../context/library.ts';
import { quoted } from '../context/wording.ts';
import { isOrdered, mayBeFunction, type Need, needsOf } from './needs.ts';
import { orderAroundSteps, tablesGivenBy } from './steps.ts';
import { declaredBy, has, type Unit, unitsOf } from './units.ts';

/** A message spells out this many links of a cycle. */
const MOST_LINKS_SHOWN = 12;

interface Declaration {
  readonly unit: Unit;
  readonly name: Name;
  readonly statement: Statement;
}

/** `once` is the key of the block in which the whole folder stands, if any. */
export function inRunningOrder(
  files: readonly (readonly ScriptStatement[])[],
  once: string | null,
): { declarations: ScriptStatement[]; others: ScriptStatement[] } {
  const units = files.flatMap((items, file) => unitsOf(items, file, once));
  const declared = declarationsIn(units);
  const ordered = units.filter((unit) => unit.isStep || has(unit, isOrdered));
  const lastSteps = new Map(units.filter(({ isStep }) => isStep).map((unit) => [unit.file, unit]));
  const isBeforeStep = (unit: Unit) => unit.place < (lastSteps.get(unit.file)?.place ?? 0);
  const hidesLibrary = [...declared.keys()].some(isLibraryName);
  const names = new Names(declared, tablesGivenBy(units), units.some(startsFromMain));
  for (const unit of new Set([...ordered, ...(hidesLibrary ? units : units.filter(isBeforeStep))])) names.link(unit);
  orderAroundSteps(units);

  const sorted = sortedByNeeds([
    ...ordered.filter((unit) => unit.needs.size === 0 && has(unit, ({ kind }) => kind === 'error')),
    ...ordered.filter(({ isStep }) => isStep),
    ...ordered.filter((unit) => has(unit, ({ kind }) => kind === 'table')),
    ...ordered,
  ]);
  return {
    declarations: [...sorted].flatMap(({ items }) => items),
    others: queriesLast(units.filter((unit) => !sorted.has(unit))).flatMap(({ items }) => items),
  };
}

/** An export or a query must not miss the rows that another file writes, merely because of the two files' names. */
function queriesLast(units: readonly Unit[]): Unit[] {
  const isQuery = ({ statement: it }: ScriptStatement) => hasTrait(it, 'query') || hasTrait(it, 'check');
  const acting = units.filter(({ items }) => items.some((it) => !isQuery(it) && it.statement.kind !== 'publish'));
  const lastActs = new Map(acting.map(({ file, place }) => [file, place]));
  const isAtEnd = ({ file, place, items }: Unit) => place > (lastActs.get(file) ?? -1) && items.every(isQuery);
  return [...units.filter((unit) => !isAtEnd(unit)), ...units.filter(isAtEnd)];
}

/** A name may be declared again only in its own file, after a step or a `drop`. Any other repetition is reported. */
function declarationsIn(units: readonly Unit[]): Map<string, Declaration[]> {
  const declared = new Map<string, Declaration[]>();
  let sinceStep = new Set<string>();
  for (const unit of units.filter(({ isUndone }) => !isUndone)) {
    for (const [i, item] of unit.items.entries()) {
      const { statement } = item;
      if (statement.kind === 'evolve') sinceStep = new Set();
      if (statement.kind === 'drop') sinceStep.delete(statement.name.text);
      for (const name of declaredBy(statement)) {
        const all = declared.get(name.text) ?? [];
        const earlier = all.at(-1);
        const isRepeated = earlier && (earlier.unit.file !== unit.file || sinceStep.has(name.text));
        if (isRepeated && earlier.statement !== statement) {
          unit.items[i] = refused(item, null, declaredTwice(earlier.name, name));
          continue;
        }
        all.push({ unit, name, statement });
        declared.set(name.text, all);
        sinceStep.add(name.text);
      }
    }
  }
  return declared;
}

function startsFromMain(unit: Unit): boolean {
  return has(
    unit,
    (it) => (it.kind === 'pathway' || it.kind === 'schema') && needsOf(it).some(({ name }) => name.text === MAIN),
  );
}

/** Finds the declarations that names stand for. */
class Names {
  constructor(
    private readonly declared: ReadonlyMap<string, readonly Declaration[]>,
    private readonly given: ReadonlyMap<string, Unit>,
    private readonly derivesFromMain: boolean,
  ) {}

  /** Notes what the unit needs, and which of its names mean the library's functions although the folder declares them. */
  link(unit: Unit): void {
    for (const [i, item] of unit.items.entries()) {
      const library: string[] = [];
      for (const need of needsOf(item.statement)) {
        const { text, span } = need.name;
        const found = this.find(text, unit) ?? (text.includes('.') ? this.find(text.split('.')[0], unit) : undefined);
        if (!found && !need.member && !this.given.has(text)) continue;
        const isOwn = found?.statement === item.statement;
        if (found && isLibraryName(text) && (isOwn || (need.isCalled && !mayBeFunction(found.statement)))) {
          library.push(text);
          continue;
        }
        if (need.isInSchema && found?.statement.kind !== 'let') continue;
        const isCircular = isOwn && (item.statement.kind === 'let' || item.statement.kind === 'view');
        if (isCircular) unit.needs.set(unit, span);
        const giver = found ? undefined : this.given.get(text);
        for (const other of [found?.unit, giver, this.memberOf(need, found, unit)]) {
          const isLater = other?.file === unit.file && other.place > unit.place;
          // What its own file declares after a step is the step's result.
          if (other && other !== unit && !(unit.isStep && isLater) && !unit.needs.has(other))
            unit.needs.set(other, span);
        }
      }
      unit.items[i] = { ...item, library };
    }
  }

  /** The table that `S.t` names, if it has a declaration of its own or comes from `main` through a derived schema. */
  private memberOf({ name, member }: Need, schema: Declaration | undefined, user: Unit): Unit | undefined {
    if (!member) return undefined;
    const { statement } = schema ?? {};
    const isDerived =
      statement?.kind === 'pathway' || (statement?.kind === 'schema' && statement.body.kind === 'union');
    const isFromMain = schema ? isDerived && this.derivesFromMain : name.text === MAIN;
    return this.find(isFromMain ? member.text : `${name.text}.${member.text}`, user)?.unit;
  }

  private find(name: string, user: Unit): Declaration | undefined {
    const all = this.declared.get(name) ?? [];
    if (all.length < 2 || all[0].unit.file !== user.file) return all.at(-1);
    return all.findLast(({ unit }) => unit.place < user.place) ?? all[0];
  }
}

/** Each of the roots after all that it needs. A unit that closes a cycle is turned into a mistake. */
function sortedByNeeds(roots: readonly Unit[]): Set<Unit> {
  const sorted = new Set<Unit>();
  const depths = new Map<Unit, number>();
  const path: { unit: Unit; waiting: Iterator<Unit, undefined> }[] = [];
  const enter = (unit: Unit) => {
    depths.set(unit, path.length);
    path.push({ unit, waiting: unit.needs.keys() });
  };
  for (const root of roots) {
    if (!sorted.has(root)) enter(root);
    while (path.length > 0) {
      const { unit, waiting } = path[path.length - 1];
      const next = waiting.next().value;
      if (next && sorted.has(next)) continue;
      const depth = next && depths.get(next);
      if (next && depth === undefined) {
        enter(next);
        continue;
      }
      if (depth !== undefined) {
        const start = path.slice(depth, Math.min(depth + MOST_LINKS_SHOWN, path.length - 1)).map((it) => it.unit);
        refuseCycle([unit, ...start], path.length - depth);
      }
      sorted.add(unit);
      path.pop();
    }
  }
  return sorted;
}

/** Each of the units needs the next. They are the start of a cycle of `length`. */
function refuseCycle(units: readonly Unit[], length: number): void {
  const [first] = units;
  const spanOf = (i: number) => units[i].needs.get(units[i + 1] ?? first) ?? units[i].items[0].statement.span;
  const subjectOf = (unit: Unit) => {
    const [name] = unit.items.flatMap(({ statement }) => declaredBy(statement));
    return name ? quoted(name.text) : unit.isStep ? 'the step' : 'the statement';
  };
  const links = units.map((unit, i) => `${subjectOf(unit)} at ${placeOf(spanOf(i))}`);
  const end = length > units.length ? `${length - units.length} more, and so ${subjectOf(first)}` : subjectOf(first);
  const mistake: Diagnostic = {
    severity: 'error',
    code: 'cycle',
    span: spanOf(0),
    message: `there is a cycle: ${links[0]} needs ${[...links.slice(1), end].join(', which needs ')}`,
    hint: units.some(({ isStep }) => isStep)
      ? 'a step keeps its place among the statements of its file, so move what needs it below it'
      : 'nothing can be defined by itself; to follow chains of rows, use `expand` or `closure`',
  };
  first.items = first.items.map((item, i) =>
    refused(item, declaredBy(item.statement).at(-1) ?? null, ...(i === 0 ? [mistake] : [])),
  );
}

function declaredTwice(first: Name, second: Name): Diagnostic {
  return {
    severity: 'error',
    code: 'declared-twice',
    span: second.span,
    message: `${quoted(second.text)} is declared both at ${placeOf(first.span)} and at ${placeOf(second.span)}`,
    notes: [{ message: 'the first declaration is here', span: first.span }],
    hint: 'rename one of them: the files of a folder share their names',
  };
}

function refused(item: ScriptStatement, declares: Name | null, ...mistakes: Diagnostic[]): ScriptStatement {
  const statement = { kind: 'error', declares, span: item.statement.span } as const;
  return { ...item, statement, mistakes: [...item.mistakes, ...mistakes] };
}

export function placeOf({ file, start }: Span): string {
  return `${file.name}:${positionAt(file, start).line}`;
}
