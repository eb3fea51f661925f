// The steps that a person would have written for what has happened to one schema's tables at their source.
import { type Column, locationOf, type Source, type TableSchema } from '../../../core/typed/schema.ts';
import { nullable, showName } from '../../../core/typed/type.ts';
import { type Catalog, newGlobals } from '../../checker/catalog/catalog.ts';
import { allLets, statementText } from '../../checker/catalog/definitions.ts';
import { evolutionsSince, followTable, formerColumns, stepsOn } from '../../checker/catalog/evolutions.ts';
import { type HistoryEntry, namesIn } from '../../checker/catalog/history.ts';
import { qualified, splitName } from '../../checker/catalog/schema-graph.ts';
import { FOLLOWED, MAIN, type Step } from '../../checker/catalog/schemas.ts';
import type { Counterpart, FoundTable } from '../../checker/context/host.ts';
import { quoted } from '../../checker/context/wording.ts';
import type { LeftOut } from '../../checker/run/left-out.ts';
import { parseExpression } from '../../syntax/parse.ts';
import { textOf } from '../../syntax/source-text.ts';
import { showStep } from '../shapes/show.ts';
import { type FormerName, formerNames, formerPlaces, mayReturn } from './former-names.ts';

/** Which parts of a table were inferred from a database, and so follow its migrations. Declared parts do not. */
export interface Inference {
  /** The table takes whatever columns its source has. */
  readonly columns: boolean;
  readonly key: boolean;
  readonly references: boolean;
  column(column: Column): boolean;
}

export function inferenceOf({ schemas, history }: Catalog, { name, columns, key, infers }: TableSchema): Inference {
  const [schema, own] = splitName(schemas, name);
  const definition = schemas.definitions.get(schema);
  const isDeclaration = (it: HistoryEntry) =>
    it.kind === 'table' && it.schema === schema && followTable(schemas, schema, it.name, it.epoch).name === own;
  if (definition?.kind === 'base' && definition.source && !history.some(isDeclaration))
    return { columns: true, key: true, references: true, column: () => true };
  const column = ({ inferred }: Column) => inferred === true;
  // An earlier release marked only the columns, so a key or a reference counts as inferred where no column says otherwise.
  return {
    columns: infers?.includes('columns') ?? columns.some(column),
    key: infers?.includes('key') ?? (columns.some(column) && key.every((position) => column(columns[position]))),
    references: infers?.includes('references') ?? columns.every(column),
    column,
  };
}

export class Migration {
  readonly steps: Step[] = [];
  /** What the source has for each table, by the name that the table has after the steps. */
  readonly found = new Map<string, FoundTable>();
  /** For each construct that the source has lost, the step that lets it go, and the reason if it is not simply gone. */
  readonly losses: { readonly step: Step; readonly reason?: string }[] = [];
  /** The tables that follow another place at the source after the steps, each with that place. */
  readonly moves = new Map<TableSchema, string>();
  /** The former names that the source has given to something else, and that cannot be taken back. `cause` says so. */
  readonly misleading: { readonly table: TableSchema; readonly former: FormerName; readonly cause: string }[] = [];
  /** The source's tables that cannot be followed. Undefined unless the schema takes whatever tables its source has. */
  leftOut?: LeftOut[];
  /** The names that the schema's tables have after the steps so far. */
  private readonly names: Set<string>;

  constructor(
    private readonly catalog: Catalog,
    readonly schema: string,
  ) {
    const own = [...catalog.declarations.tables.keys()].map((name) => splitName(catalog.schemas, name));
    this.names = new Set(own.flatMap(([holder, name]) => (holder === schema ? [name] : [])));
  }

  /** Adds the steps for one table. With `keepsName` the run is about to redeclare it, so it stays as it is named. */
  follow(table: TableSchema, counterpart: Counterpart, keepsName: boolean): void {
    const { found, renamed, reason } = (!keepsName && this.successorOf(table, counterpart)) || counterpart;
    const inference = inferenceOf(this.catalog, table);
    const own = splitName(this.catalog.schemas, table.name)[1];
    const mayMove = inference.columns && !keepsName;
    if (!found) {
      if (mayMove && table.columns.every(inference.column)) this.contract(own, null, reason);
      return;
    }
    const place = table.source?.options.table;
    const isRenamed = found.source.options.table !== place && found.name !== own;
    if (isRenamed && !mayMove) return;
    // A table to which the script has given a name of its own keeps that, whatever the source calls it.
    const name = isRenamed && place?.endsWith(`.${own}`) ? this.renameTable(own, found.name) : own;
    if (name === null) return;
    this.found.set(name, found);
    if (found.source.options.table !== place) this.moves.set(table, found.source.options.table as string);
    this.followColumns(table, name, found, renamed);
  }

  /** What now stands in a former place of the table, if the table is to go back there. */
  private successorOf(table: TableSchema, { successors }: Counterpart): Counterpart | undefined {
    const { catalog, schema } = this;
    if (!successors?.size) return undefined;
    const [, own] = splitName(catalog.schemas, table.name);
    const formers = formerNames(catalog, table, null);
    const names = [own, ...formers.map(({ name }) => name)];
    for (const { name, names: [place] = [] } of formerPlaces(catalog, table).values()) {
      const successor = successors.get(place);
      if (!successor) continue;
      if (name === own) return successor;
      for (const former of formers.filter((it) => it.name === name)) {
        if (this.isFree(former.name) && mayReturn(catalog, table, former, names)) return successor;
        this.misleading.push({ table, former, cause: retaken(quoted(qualified(schema, former.name)), own, 'table') });
      }
    }
    return undefined;
  }

  /** A former name of the column that the source has given to another, if the column is to go back to that name. */
  private nameRetaken(table: TableSchema, column: string, taken: (name: string) => boolean): string | undefined {
    const { catalog } = this;
    const formers = formerNames(catalog, table, column);
    const names = [column, ...formers.map(({ name }) => name)];
    for (const former of formers.filter(({ name }) => name !== column && taken(name))) {
      const isFree = !table.columns.some(({ name }) => name === former.name);
      if (isFree && mayReturn(catalog, table, former, names)) return former.name;
      const subject = `the column ${showName(former.name)} of ${quoted(table.name)}`;
      this.misleading.push({ table, former, cause: retaken(subject, column, 'column') });
    }
    return undefined;
  }

  /** Gives the name that the table has afterwards, or null if it has gone. */
  private renameTable(table: string, newName: string): string | null {
    if (this.isFree(newName)) {
      this.add({ verb: 'rename', table, attribute: null, newName });
      this.names.delete(table);
      this.names.add(newName);
      return newName;
    }
    if (!this.names.has(newName) || this.isMentioned(table)) return table;
    // It has taken the place of another table, which follows that name, and nothing needs it under its old one.
    this.contract(table, null);
    return null;
  }

  /** Adds an `extend` for each table of the source that the schema lacks and the user has not removed. */
  gain(offered: readonly FoundTable[], source: Source): void {
    const { catalog, schema } = this;
    const place = ({ source: own }: Pick<TableSchema, 'source'>) => own && [databaseKey(own), own.options.table].join();
    const held = [...catalog.declarations.tables.values()].filter(
      (table) => splitName(catalog.schemas, table.name)[0] === schema && !this.moves.has(table),
    );
    const taken = new Set([...held, ...this.found.values()].map(place));
    const declined = this.declinedTables();
    const others = offered.filter(
      (it) => !taken.has(place({ source: { ...source, options: it.source.options } })) && !declined.has(it.name),
    );
    for (const table of others) {
      if (table.obstacle || this.names.has(table.name)) continue;
      const columns = table.columns.map(({ name, type }, i) => ({ name, type, key: table.key.includes(i) }));
      this.add({ verb: 'extend', table: table.name, attribute: null, columns });
      this.names.add(table.name);
      this.found.set(table.name, table);
    }
    this.leftOut = others.flatMap(({ name, obstacle }) => (obstacle ? { name, reason: obstacle } : []));
  }

  private contract(table: string, attribute: string | null, reason?: string): void {
    const step = this.add({
      verb: 'contract',
      table,
      attribute,
      lost: true,
      ...(attribute === null && { columns: [] }),
    });
    if (attribute === null) this.names.delete(table);
    this.losses.push({ step, reason });
  }

  private followColumns(table: TableSchema, name: string, found: FoundTable, renamed: Counterpart['renamed']): void {
    const inference = inferenceOf(this.catalog, table);
    const present = new Set(table.columns.map((column) => column.name));
    const atSource = new Set(found.columns.map((column) => column.name));
    const inferred = table.columns.filter(inference.column).map((column) => column.name);
    const returning = inferred.filter((attribute) => {
      const newName = this.nameRetaken(table, attribute, (it) => atSource.has(it) && it !== renamed.get(attribute));
      if (newName === undefined || present.has(newName)) return false;
      this.add({ verb: 'rename', table: name, attribute, newName });
      present.add(newName).delete(attribute);
      return true;
    });
    for (const attribute of inferred) {
      if (atSource.has(attribute) || returning.includes(attribute)) continue;
      const newName = renamed.get(attribute);
      if (newName === undefined || !atSource.has(newName)) {
        this.contract(name, attribute, found.leftOut?.find((it) => it.name === (newName ?? attribute))?.reason);
      } else if (!present.has(newName)) {
        this.add({ verb: 'rename', table: name, attribute, newName });
        present.add(newName);
      } else this.merge(name, attribute, newName);
    }
    if (!inference.columns) return;
    const [, own] = splitName(this.catalog.schemas, table.name);
    const removals = stepsOn(this.catalog.schemas, this.schema, own).filter(({ verb }) => verb !== 'rename');
    // If the source renames a declared column, reading fails. The new name must not arrive as a new column.
    const declined = new Set([...formerColumns(removals), ...renamed.values()]);
    for (const { name: attribute, type } of found.columns) {
      if (!present.has(attribute) && !declined.has(attribute))
        this.add({ verb: 'extend', table: name, attribute, type: nullable(type, false) });
    }
  }

  /** A column has been renamed onto one that was dropped, and from now on both names read it. */
  private merge(table: string, attribute: string, into: string): void {
    const file = { name: FOLLOWED, text: `lambda r. r.${showName(into)}` };
    const text = { file, start: 0, end: file.text.length };
    const query = { text, value: parseExpression(file).expression, globals: newGlobals(this.catalog.names.clear()) };
    this.add({ verb: 'delete', table, attribute, query, unchecked: true });
  }

  /** The tables that the user has dropped, or removed by a step, since the schema was declared. */
  private declinedTables(): Set<string> {
    const { history, schemas } = this.catalog;
    const own = [...history.values()].filter(({ schema }) => schema === this.schema);
    const since = Math.max(0, ...own.flatMap(({ kind, epoch }) => (kind === 'schema' ? [epoch] : [])));
    const reverse = evolutionsSince(schemas, this.schema, since).flatMap((evolution) => evolution.reverse);
    const removed = reverse.filter(
      ({ verb, attribute, lost }) => attribute === null && !lost && (verb === 'extend' || verb === 'add'),
    );
    return new Set([
      ...removed.map(({ table }) => table),
      ...own.flatMap((it) => (it.kind === 'dropped' && it.names) || []),
    ]);
  }

  private isFree(name: string): boolean {
    return !this.names.has(name) && !(this.schema === MAIN && this.catalog.names.has(qualified(MAIN, name)));
  }

  private isMentioned(name: string): boolean {
    const definitions = [...this.catalog.views.values(), ...allLets(this.catalog)];
    return definitions.some((it) => namesIn(statementText(it)).includes(name));
  }

  private add(parts: Omit<Step, 'span' | 'epoch' | 'query'> & Partial<Step>): Step {
    const file = { name: FOLLOWED, text: '' };
    const unplaced = { query: null, epoch: this.catalog.schemas.epoch + 1, span: { file, start: 0, end: 0 }, ...parts };
    const text = showStep(unplaced);
    const step = { ...unplaced, span: { file: { ...file, text }, start: 0, end: text.length } };
    this.steps.push(step);
    return step;
  }
}

function retaken(subject: string, now: string, kind: 'table' | 'column'): string {
  return `${subject}, which the source has renamed to ${quoted(now)}, and another ${kind} has that name now`;
}

/** The statement that takes the steps. */
export function evolveText(schema: string, steps: readonly Step[]): string {
  const text = steps.map(({ span }) => `${textOf(span)};`).join(' ');
  return schema === MAIN ? text : `evolve ${showName(schema)} { ${text} }`;
}

/** Tells the databases apart that tables and schemas follow. */
export function databaseKey(source: Source): string {
  return locationOf(source, (_, path) => path);
}
