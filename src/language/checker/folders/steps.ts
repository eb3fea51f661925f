// What must come before and after the steps of a folder. Steps are taken first, in the order of their paths, so the
// declarations of other files see the shape that all of them leave, unless something here says otherwise.

import type { Statement } from '../../syntax/ast.ts';
import { textOf } from '../../syntax/source-text.ts';
import { namesIn } from '../catalog/history.ts';
import { qualified } from '../catalog/schema-graph.ts';
import { MAIN } from '../catalog/schemas.ts';
import { isLibraryName } from '../context/library.ts';
import { type Construct, effectOf, isOrdered, type Need, needsOf, schemaOf } from './needs.ts';
import { has, type Unit } from './units.ts';

/** A step brings or takes away a construct. */
interface Change extends Construct {
  readonly unit: Unit;
  readonly schema: string;
  readonly gives: boolean;
}

function changesBy(unit: Unit): Change[] {
  if (!unit.isStep) return [];
  return unit.items.flatMap(({ statement }) => {
    if (statement.kind !== 'evolve') return [];
    const schema = schemaOf(statement);
    return statement.steps
      .map(effectOf)
      .flatMap(({ gives, takes }) => [
        ...(takes ? [{ ...takes, unit, schema, gives: false }] : []),
        ...(gives ? [{ ...gives, unit, schema, gives: true }] : []),
      ]);
  });
}

/** The names that steps give to tables, each with the first step that does. */
export function tablesGivenBy(units: readonly Unit[]): Map<string, Unit> {
  const given = units.flatMap(changesBy).filter(({ gives, attribute }) => gives && attribute === null);
  return new Map(given.reverse().map(({ schema, table, unit }) => [qualified(schema, table), unit]));
}

export function orderAroundSteps(units: readonly Unit[]): void {
  if (!units.some(({ isStep }) => isStep)) return;
  keepPlaces(units);
  /** By table, and then by attribute, the changes in the order of their paths. */
  const changes = new Map<string, Map<string | null, Change[]>>();
  for (const change of units.flatMap(changesBy)) {
    const ofTable = changes.get(change.table) ?? new Map<string | null, Change[]>();
    changes.set(change.table, ofTable.set(change.attribute, [...(ofTable.get(change.attribute) ?? []), change]));
  }
  const columns = columnsAtFirst(units);
  for (const unit of units) {
    const tokens = unit.items.flatMap(({ statement }) => namesIn(textOf(statement.span)));
    const words = new Set(tokens);
    const own = changesBy(unit);
    const [bringing, taking]: Change[][] = [[], []];
    for (const table of words) {
      for (const [attribute, all] of changes.get(table) ?? []) {
        if (attribute !== null && !words.has(attribute)) continue;
        const about = all.filter(({ schema }) => schema === MAIN || words.has(schema));
        const [first, last] = [about[0], about[about.length - 1]];
        if (!first || own.some((it) => it.gives && it.table === table && it.attribute === attribute)) continue;
        const listed = columns.get(qualified(first.schema, table));
        const isNew = first.gives || (attribute !== null && listed?.has(attribute) === false);
        const giver = isNew && about.find(({ gives }) => gives);
        if (giver && giver.unit.file !== unit.file) bringing.push(giver);
        if (!last.gives && last.unit.file !== unit.file) taking.push(last);
      }
    }
    // A table declares its columns, and does not read them.
    if (has(unit, (it) => it.kind === 'table' || it.kind === 'schema')) continue;
    for (const { unit: step } of bringing) addNeed(unit, step);
    // What is written for a former shape goes before the step that ends it.
    if (unit.isStep || !has(unit, isOrdered)) continue;
    const isLater = (change: Change) => bringing.every((it) => units.indexOf(it.unit) < units.indexOf(change.unit));
    for (const change of taking) if (isLater(change) && reads(unit, tokens, change)) addNeed(change.unit, unit);
  }
}

/**
 * Whether the unit surely names the construct, and not a variable, a label or another table's column that is spelled
 * like it. In doubt it does not: after the step a missing column is an error, but before it other values may be old.
 */
function reads({ items }: Unit, tokens: readonly string[], { schema, table, attribute }: Change): boolean {
  const needs = items.flatMap(({ statement }) => needsOf(statement));
  const isTable = ({ name, member, isInSchema }: Need) =>
    name.text === schema ? member?.text === table : name.text === table && (schema === MAIN) !== !!isInSchema;
  if (!needs.some(isTable)) return false;
  if (attribute === null) return true;
  const isLabel = tokens.some((it, i) => it === attribute && tokens[i + 1] === ':');
  const hasNoOtherOrigin = !isLabel && needs.every((it) => isTable(it) || isLibraryName(it.name.text));
  return tokens.some((it, i) => {
    if (it !== attribute) return false;
    const [owner, sign] = [tokens[i - 2], tokens[i - 1]];
    if (sign === ',') return owner === table && !!tokens[i + 1]?.startsWith('>');
    if (sign !== '.' || tokens[i - 3] === 'lambda') return false;
    const source = generatorOf(tokens, i - 2) ?? [owner];
    return hasNoOtherOrigin || [table, `${schema}.${table}`].includes(source.join(''));
  });
}

/** The tokens of the collection from which the nearest comprehension around this place draws the variable there. */
function generatorOf(tokens: readonly string[], place: number): string[] | undefined {
  const open: { start: number; source?: string[] }[] = [];
  for (const [i, token] of tokens.entries()) {
    if (token === '[') open.push({ start: i });
    const inner = open.at(-1);
    if (inner && token === '<-' && tokens[i - 1] === tokens[place]) {
      const end = tokens.findIndex((it, j) => j > i && (it === ';' || it === ']'));
      inner.source = tokens.slice(i + 1, end);
    }
    if (token !== ']') continue;
    open.pop();
    if (inner?.source && inner.start < place && place < i) return inner.source;
  }
  return undefined;
}

/** A step needs the statements above it in its file, and those below it need the step. */
function keepPlaces(units: readonly Unit[]): void {
  let step: Unit | null = null;
  let above: Unit[] = [];
  for (const unit of units) {
    if (unit.place === 0) [step, above] = [null, []];
    if (step) addNeed(unit, step);
    if (!unit.isStep) above.push(unit);
    else {
      for (const earlier of above) addNeed(unit, earlier);
      [step, above] = [unit, []];
    }
  }
}

function addNeed(unit: Unit, needed: Unit): void {
  if (!unit.needs.has(needed)) unit.needs.set(needed, unit.items[0].statement.span);
}

/** The columns with which tables are declared, under each name that steps give those tables. */
function columnsAtFirst(units: readonly Unit[]): Map<string, Set<string> | undefined> {
  const statements = units.flatMap(({ items }) => items.map(({ statement }) => statement));
  const columns = new Map<string, Set<string> | undefined>(statements.flatMap((it) => listedColumns(it)).reverse());
  for (const statement of statements) {
    if (statement.kind !== 'evolve') continue;
    const nameOf = ({ table }: Construct) => qualified(schemaOf(statement), table);
    for (const { gives, takes } of statement.steps.map(effectOf))
      if (takes && gives?.attribute === null) columns.set(nameOf(gives), columns.get(nameOf(takes)));
  }
  return columns;
}

/** The columns of the tables that the statement declares, where it lists them all. */
function listedColumns(statement: Statement, schema = MAIN): [string, Set<string>][] {
  if (statement.kind === 'schema' && statement.body.kind === 'tables')
    return statement.body.tables.flatMap((table) => listedColumns(table, statement.name.text));
  if (statement.kind !== 'table' || statement.inferRest) return [];
  return [[qualified(schema, statement.name.text), new Set(statement.columns.map(({ name }) => name.text))]];
}
