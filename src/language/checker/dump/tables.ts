import { showLiteral } from '../../../core/conversions/show.ts';
import type { Column, Source, SourceOptions, TableSchema } from '../../../core/typed/schema.ts';
import { STRING, showName } from '../../../core/typed/type.ts';
import { showColumn } from '../../pathways/shapes/show.ts';
import { spellName } from '../../syntax/source-text.ts';
import { inDependencyOrder } from '../catalog/definitions.ts';
import { splitName } from '../catalog/schema-graph.ts';
import { MAIN, type Schemas } from '../catalog/schemas.ts';
import type { Listing } from './listing.ts';

/** A base schema that is written as a block. */
export interface TableGroup {
  readonly name: string;
  readonly tables: readonly TableSchema[];
}

/** The tables that must be written first. One with a source needs none: it can be declared again with them. */
export function awaitedBy({ source, references }: TableSchema): string[] {
  return source ? [] : references.map(({ table }) => table);
}

/** Adds tables to a listing, at first without their references to those that are still to come. */
export class TableWriter {
  private readonly incomplete: TableSchema[] = [];

  constructor(
    private readonly listing: Listing,
    private readonly schemas: Schemas,
    private readonly pathOf: (source: Source) => string,
  ) {}

  add(table: TableSchema): void {
    this.listing.addTable(table.name, this.statement(table, MAIN, new Set([table.name])));
  }

  addGroup({ name, tables }: TableGroup): void {
    const named = new Map(tables.map((table) => [table.name, table]));
    const referenced = (table: TableSchema) => awaitedBy(table).flatMap((other) => named.get(other) ?? []);
    const declared = new Set<string>();
    const lines = inDependencyOrder(tables, referenced).map((table) => {
      const statement = this.statement(table, name, declared.add(table.name));
      return `  ${indented(statement)}\n`;
    });
    const parts = [`schema ${spellName(name)} {\n`, ...lines, '}'];
    this.listing.addBlock({ names: [name, ...declared], relations: [], parts });
  }

  completeReferences(): void {
    for (const table of this.incomplete) {
      const statement = this.written(table, MAIN);
      if (table.source) this.listing.addTable(table.name, statement);
      else
        this.listing.addComment(
          `A cycle of references needs a table with a source. In full, this one is:\n${statement}`,
        );
    }
  }

  private statement(table: TableSchema, within: string, beside: ReadonlySet<string>): string {
    const references = table.references.filter(({ table }) => beside.has(table) || this.listing.hasRelation(table));
    if (references.length < table.references.length) this.incomplete.push(table);
    return this.written({ ...table, references }, within);
  }

  /** After an evolution, inferring again could bring back a column that it removed. */
  private written(table: TableSchema, within: string): string {
    const columns = table.columns.map((column) => (this.schemas.epoch > 0 ? { ...column, inferred: false } : column));
    return tableStatement({ ...table, columns }, this.pathOf, this.spelling(within));
  }

  private spelling(within: string): Spell {
    return (name) => {
      const [schema, table] = splitName(this.schemas, name);
      return schema === within || schema === MAIN ? spellName(table) : `${spellName(schema)}.${showName(table)}`;
    };
  }
}

/** A line break between quotes is part of a name or a path. */
function indented(statement: string): string {
  return statement.replace(/\/\/.*|'[^']*'|`[^`]*`|\n/g, (piece) => (piece === '\n' ? '\n  ' : piece));
}

const LINE_WIDTH = 120;

/** Gives the name of a table as it is to be written. */
export type Spell = (table: string) => string;

/** Inferred columns stay inferred, since declared ones are read by other rules. A comment lists them. */
export function tableStatement(table: TableSchema, pathOf: (source: Source) => string, spell: Spell): string {
  const { name, source } = table;
  const inferred = inferableColumns(table);
  const entries = entriesOf(table, new Set(inferred), spell);
  const head = `${table.remote ? 'remote ' : ''}table ${spell(name)}`;
  const from = source ? fromClause(source, pathOf, table.columns) : '';
  const comment = inferred.map(({ name, type }) => `//   ${showColumn(name, type).replace(/[\r\n]/g, ' ')}\n`).join('');
  const intro = comment && `// Inferred from the source:\n${comment}`;
  if (entries.length === 0) return `${intro}${head}${from};`;
  if (inferred.length > 0) entries.push('...');
  const line = `${head} (${entries.join(', ')})${from};`;
  return intro + (line.length <= LINE_WIDTH ? line : `${head} (\n  ${entries.join(',\n  ')}\n)${from};`);
}

export function fromClause(
  source: Source,
  pathOf: (source: Source) => string,
  columns: readonly Column[] = [],
): string {
  return ` from ${locationText(source, pathOf, columns)}`;
}

export function locationText(
  source: Source,
  pathOf: (source: Source) => string,
  columns: readonly Column[] = [],
): string {
  const { format, ...others } = source.options;
  const isDatabase = format === 'postgres';
  const location = showLiteral(source.env || isDatabase ? source.path : pathOf(source), STRING);
  return `${source.env ? 'env ' : ''}${location}${settings(isDatabase ? others : source.options, format === 'debezium' ? columns : [])}`;
}

/** The inferred columns, if `...` can stand for them: they must come last and be outside the key. */
function inferableColumns({ columns, key, source }: TableSchema): Column[] {
  const first = columns.findIndex((column) => column.inferred);
  const rest = source && first >= 0 && key.every((position) => position < first) ? columns.slice(first) : [];
  return rest.every((column) => column.inferred) ? rest : [];
}

/** A reference follows its column where that keeps the references in their order. */
function entriesOf({ columns, key, references }: TableSchema, inferred: ReadonlySet<Column>, spell: Spell): string[] {
  const waiting = references.toReversed();
  const entries = columns.flatMap((column, position) => {
    if (inferred.has(column)) return [];
    let entry = showColumn(column.name, column.type, key.includes(position));
    for (let next = waiting.at(-1); next?.columns.length === 1 && next.columns[0] === position; next = waiting.at(-1)) {
      entry += ` references ${spell(next.table)}`;
      waiting.pop();
    }
    return entry;
  });
  for (const reference of waiting.reverse()) {
    const names = reference.columns.map((position) => showName(columns[position].name));
    entries.push(`(${names.join(', ')}) references ${spell(reference.table)}`);
  }
  return entries;
}

function settings(options: SourceOptions, columns: readonly Column[]): string {
  const written = Object.entries(options).map(
    ([name, value]) => `${name}: ${settingValue(name === 'separator' && value === '\t' ? 'tab' : value)}`,
  );
  const renamed = columns.flatMap(({ name, formerNames }) =>
    formerNames ? `${showName(name)}: ${settingValue(formerNames)}` : [],
  );
  if (renamed.length > 0) written.push(`formerly: (${renamed.join(', ')})`);
  return written.length > 0 ? ` with (${written.sort().join(', ')})` : '';
}

function settingValue(value: SourceOptions[keyof SourceOptions]): string {
  if (Array.isArray(value)) return `[${value.map(settingValue).join(', ')}]`;
  if (typeof value === 'object') {
    const fields = Object.entries(value).map(([name, choice]) => `${showName(name)}: ${settingValue(choice)}`);
    return `(${fields.join(', ')})`;
  }
  return typeof value === 'string' ? showLiteral(value, STRING) : String(value);
}
