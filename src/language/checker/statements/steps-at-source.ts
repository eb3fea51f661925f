// A step on a table from files says that the files have changed. So a new warehouse may find them as the script's later
// steps leave them:
//
//     table orders (id: Int key, amt: Int) from 'orders.csv';    // the header is `id,amount` by now
//     rename <<orders,amt>> amount;
//
// The steps that the files have had are undone on their names, and the table is declared in its former shape, but read by
// the present names. A column that the files have lost is null. The steps then happen as they did in an older warehouse.
// Files that could as well be without the steps are refused. Where a step could be mistyped, a note says what has been assumed.

import { looseName } from '../../../core/diagnostics/suggest.ts';
import { isLive, type Source, type TableSchema } from '../../../core/typed/schema.ts';
import { NULL, nullable, STRING } from '../../../core/typed/type.ts';
import { Failure } from '../../../core/values/failure.ts';
import { shapeNow } from '../../pathways/shapes.ts';
import { qualified, splitName } from '../catalog/schema-graph.ts';
import { isAddition, isRemoval, MAIN, type Step } from '../catalog/schemas.ts';
import { withColumnsRenamed } from '../catalog/source-options.ts';
import type { FoundTable, NamedType, ScriptStatement } from '../context/host.ts';
import { listed, quoted } from '../context/wording.ts';
import { awaitsStep, hasHappened, stepsAwaited, stepsTaken } from '../run/remembering.ts';
import type { Run } from '../run/run.ts';
import { stepsOf } from './written-steps.ts';

/** A column that the files have renamed, lost or gained. `header` is its name there, and `last` that after the steps. */
interface Changed {
  readonly header: string | null;
  readonly last: string | null;
  /** Its former name, if the files have that too, and no step makes a column of it. */
  readonly leftOver?: string;
}

/** How a table's files differ from its shape before the steps. */
export class FilesAhead {
  /** By their names before the steps, the columns that the files have renamed or lost. */
  private readonly former = new Map<string, Changed>();
  private readonly gained: Changed[] = [];
  /** The removals that the files have had. */
  private readonly removals: Step[] = [];
  /** They have neither name of a renamed column throughout, so some may have the one and some the other. */
  private isDoubtful = false;

  /** `found` are the columns of the files, and `steps` those on the table. If both shapes fit, the later one counts. */
  constructor(
    private readonly found: readonly NamedType[],
    steps: readonly Step[],
  ) {
    const names = found.map(({ name }) => name);
    const lacking = namesIn(steps).filter((name) => !names.includes(name));
    const exact = new Set(namesIn(steps));
    const columns = new Map<string, Changed>();
    for (const header of names) {
      const last = (!exact.has(header) && lacking.find((it) => looseName(it) === looseName(header))) || header;
      columns.set(last, { header, last });
    }
    for (const [i, step] of [...steps.entries()].reverse()) {
      const { verb, attribute, newName } = step;
      if (attribute === null) continue;
      const column = columns.get(newName ?? attribute);
      if (isRemoval(verb) && !column) {
        columns.set(attribute, { header: null, last: null });
        this.removals.push(step);
      } else if (isAddition(verb) && column) {
        columns.delete(attribute);
        this.gained.push(column);
      } else if (newName !== undefined && column) {
        // Files may have both names. The former is then left out, unless the other is one that an earlier step frees.
        const namesake = columns.get(attribute);
        if (namesake && namesIn(steps.slice(0, i)).includes(newName)) continue;
        if (namesake) this.gained.push(namesake);
        columns.set(attribute, namesake ? { ...column, leftOver: attribute } : column).delete(newName);
      } else if (newName !== undefined && !columns.has(attribute)) this.isDoubtful = true;
    }
    for (const [name, column] of columns) if (name !== column.last) this.former.set(name, column);
  }

  get isAhead(): boolean {
    return this.former.size + this.gained.length > 0;
  }

  /** Whether the steps only swap names, or put a column in the place of its namesake, so that no header tells if they have happened. */
  get fitsBothShapes(): boolean {
    const isReused = (name: string | null) => name !== null && this.former.has(name);
    const isFound = (name: string) => this.found.some((it) => it.name === name);
    const changes = [...this.former.values(), ...this.gained];
    return (
      this.isAhead &&
      [...this.former.keys()].every(isFound) &&
      changes.every(({ header }) => header === null || isReused(header))
    );
  }

  get hasLost(): boolean {
    return this.removals.length > 0;
  }

  /** The former columns that are read from another column than the one which has their name in the files. */
  get misnamed(): string[] {
    return this.found.map(({ name }) => name).filter((name) => ![name, null].includes(this.headerOf(name)));
  }

  /** The former name of one of the `declared` columns, which may have either name. Null if a step adds it. */
  formerName(name: string, declared: readonly string[]): string | null {
    const before = (later: string) => [...this.former].find(([, { last }]) => last === later)?.[0];
    // A name that is in both shapes is of the former one, unless the declaration has a name of the later one alone.
    const isEdited = declared.some((it) => !this.former.has(it) && before(it) !== undefined);
    if (this.former.has(name)) return (isEdited && before(name)) || name;
    return before(name) ?? (this.gained.some(({ last }) => last === name) ? null : name);
  }

  /** The files' name for a column of the former shape. Null if they have lost it. */
  headerOf(former: string): string | null {
    const column = this.former.get(former);
    return column ? column.header : former;
  }

  /** The source and those of the former `columns` that the files still have, by their names there. */
  inFiles<C extends NamedType>(source: Source, columns: readonly C[]): { source: Source; columns: C[] } {
    const kept = columns.filter(({ name }) => this.headerOf(name) !== null);
    const headers = new Map(kept.map(({ name }) => [name, this.headerOf(name) as string]));
    return {
      source: withColumnsRenamed(source, headers),
      columns: kept.map((column) => {
        const leftOver = this.former.get(column.name)?.leftOver;
        return { ...column, name: headers.get(column.name) as string, ...(leftOver && { formerNames: [leftOver] }) };
      }),
    };
  }

  /** As the host's `describeSource`, but by the former names. */
  async describe({ host }: Run, source: Source, declared: readonly NamedType[], inferRest: boolean) {
    const inFiles = this.inFiles(source, declared);
    return this.formerColumns(await host.describeSource(inFiles.source, inFiles.columns, inferRest), declared);
  }

  /** The former columns. `described` has the files' names, and begins with those of the `declared` that they still have. */
  formerColumns(described: readonly NamedType[], declared: readonly NamedType[] = []): NamedType[] {
    const rest = [...described];
    const own = declared.map(({ name, type }) =>
      this.headerOf(name) === null ? { name, type: nullable(type) } : { ...(rest.shift() as NamedType), name },
    );
    const names = new Map(Array.from(this.former, ([name, { header }]) => [header, name]));
    const inferred = rest
      .filter(({ name }) => !this.gained.some(({ header }) => header === name))
      .map((column) => ({ ...column, name: names.get(column.name) ?? column.name }));
    // A lost column has no type to infer, unless another has taken its name.
    const lost = [...this.former.keys()]
      .filter((name) => this.headerOf(name) === null && !declared.some((it) => it.name === name))
      .map((name) => ({ name, type: nullable(this.found.find((it) => it.name === name)?.type ?? NULL) }));
    return [...own, ...inferred, ...lost];
  }

  /** Notes what the steps and the user must know of the table that has been declared in its former shape. */
  note(run: Run, table: TableSchema): void {
    const [schema, name] = splitName(run.catalog.schemas, table.name);
    if (this.isAhead) run.readAhead.add(table.id);
    for (const step of this.removals) run.removedAtSource.add(keyOf(schema, step));
    if (this.gained.length > 0 || this.isDoubtful) readLater(run, schema, name);
    const { misnamed } = this;
    const assumed = table.columns.flatMap((column) => {
      const header = this.headerOf(column.name);
      if (header === null) return `${quoted(column.name)} is null until its step`;
      return misnamed.includes(column.name) ? `${quoted(column.name)} is read from their ${quoted(header)}` : [];
    });
    if (assumed.length > 0)
      run.tell(`the files of ${quoted(table.name)} are taken to have had its steps, so ${listed(assumed)}`);
  }
}

/** Finds which of the steps ahead the table's files have had. Undefined if there are no steps, or it cannot be told. */
export async function filesAheadOf(run: Run, schema: string, name: string, source: Source) {
  const steps = stepsOnTable(stepsToCome(run, schema, qualified(schema, name)), name);
  const found = steps.length > 0 && hasHeaders(source) && (await columnsIn(run, source, namesIn(steps)));
  return found ? new FilesAhead(found, steps) : undefined;
}

export type FormerTable = FoundTable & { readonly ahead?: FilesAhead };

/** The tables of a schema's source as they were before the steps ahead, each with how its files differ. */
export function tablesBeforeSteps(run: Run, schema: string, found: readonly FoundTable[]): readonly FormerTable[] {
  const steps = found.some(isLive) ? [] : stepsToCome(run, schema, schema);
  if (steps.length === 0) return found;
  const tables = new Map<string, FoundTable | null>(found.map((table) => [table.name, table]));
  for (const step of steps.toReversed()) {
    const { verb, table: name, attribute, newName } = step;
    const table = tables.get(attribute === null ? (newName ?? name) : name);
    if (attribute === null && isRemoval(verb) && !tables.has(name)) tables.set(name, null);
    if (tables.get(name) === null || table === null) run.removedAtSource.add(keyOf(schema, step));
    if (attribute !== null || table === undefined) continue;
    if (newName !== undefined && !tables.has(name)) tables.set(name, table).delete(newName);
    else if (isAddition(verb)) tables.delete(name);
  }
  const formerNames = new Map([...tables].flatMap(([name, table]) => (table ? [[table.name, name]] : [])));
  return found.flatMap((table) => {
    const name = formerNames.get(table.name);
    if (name === undefined) return [];
    const ahead = new FilesAhead(table.columns, hasHeaders(table.source) ? stepsOnTable(steps, name) : []);
    const columns = ahead.formerColumns(table.columns);
    const moved = (positions: readonly number[]) =>
      positions.map((i) => columns.findIndex((it) => ahead.headerOf(it.name) === table.columns[i].name));
    const references = table.references.flatMap((it) => {
      const [target, columns] = [formerNames.get(it.table), moved(it.columns)];
      return target === undefined || columns.includes(-1) ? [] : { table: target, columns };
    });
    const key = moved(table.key);
    const children = table.children?.flatMap((child) => formerNames.get(child) ?? []);
    return { ...table, name, columns, key: key.includes(-1) ? [] : key, references, children, ahead };
  });
}

export function givesOtherFiles({ statement }: ScriptStatement): boolean {
  return statement.kind === 'evolve' && !!statement.source;
}

/** Has a schema's tables read after the steps ahead, if those add them or give them other files. */
export function readFromNewFiles(run: Run, schema: string, infers: boolean): void {
  if (stepsAwaited(run, schema, null).some(givesOtherFiles))
    for (const name of shapeNow(run.catalog, schema).keys()) readLater(run, schema, name, infers);
  for (const { verb, table, attribute } of stepsToCome(run, schema, schema))
    if (attribute === null && isAddition(verb)) readLater(run, schema, table);
}

/** Whether the table's files have a shape that a step has yet to give it. Its declaration has seen to their reading. */
export function isBehindItsFiles(run: Run, { id, name }: TableSchema): boolean {
  return run.readAhead.has(id) && awaitsStep(run, ...splitName(run.catalog.schemas, name));
}

/** The table as its files have it, for the statement that reads it. */
export function asInFiles(table: TableSchema, ahead: FilesAhead | undefined): { inFiles?: TableSchema } {
  return ahead?.isAhead && table.source ? { inFiles: { ...table, ...ahead.inFiles(table.source, table.columns) } } : {};
}

/** What the files have lost cannot be compared with the query that gives it back, nor missed by a step. */
export function unlessRemovedAtSource(run: Run, schema: string, step: Step): Step {
  return run.removedAtSource.has(keyOf(schema, step)) ? { ...step, unchecked: true } : step;
}

function keyOf(schema: string, { verb, table, attribute }: Step): string {
  return JSON.stringify([schema, verb, table, attribute]);
}

/** Has the table read once the steps have happened, as it must be if the files have already what one of those adds. */
function readLater(run: Run, schema: string, name: string, infers = false): void {
  run.unread.push({ schema, name, epoch: run.catalog.schemas.epoch, mode: 'refresh', infers });
}

function hasHeaders(source: Source): boolean {
  return !isLive({ source }) && source.options.header !== false;
}

function namesIn(steps: readonly Step[]): string[] {
  return steps.flatMap(({ attribute, newName }) => (attribute === null ? [] : [attribute, newName ?? attribute]));
}

/** The steps on the schema that are yet to happen, up to the next statement that declares or drops `declared`. */
function stepsToCome(run: Run, schema: string, declared: string): Step[] {
  const evolves = run.evolvesAhead().filter((item) => !hasHappened(run, item));
  const [next] = evolves.length > 0 ? run.declarationsAhead(declared) : [];
  const end = next ? run.script.indexOf(next) : run.script.length;
  return evolves.flatMap((item) => {
    const { statement } = item;
    if (statement.kind !== 'evolve' || (statement.name?.text ?? MAIN) !== schema) return [];
    if (run.script.indexOf(item) > end) return [];
    const taken = stepsTaken(run, item);
    return stepsOf(run.trial(), statement.steps, run.catalog.schemas.epoch + 1).filter((_, i) => !taken?.[i]);
  });
}

/** Those on the table that has this name before them. */
function stepsOnTable(steps: readonly Step[], former: string): Step[] {
  let name: string | undefined = former;
  return steps.filter(({ table, attribute, newName }) => {
    if (table !== name) return false;
    if (attribute === null) name = newName;
    return true;
  });
}

/** Some files can be read only with declared types, and are asked for the `wanted` columns in turn. Null if that fails too. */
async function columnsIn({ host }: Run, source: Source, wanted: readonly string[]): Promise<NamedType[] | null> {
  const describe = (declared: NamedType[]) =>
    host.describeSource(source, declared, declared.length === 0).catch((error) => {
      if (!(error instanceof Failure)) throw error;
      return declared.length > 0 && error.code === 'missing-column' ? [] : null;
    });
  const all = await describe([]);
  if (all) return all;
  const found: NamedType[] = [];
  for (const name of new Set(wanted)) {
    const columns = await describe([{ name, type: STRING }]);
    if (!columns) return null;
    found.push(...columns);
  }
  return wanted.length > 0 ? found : null;
}
