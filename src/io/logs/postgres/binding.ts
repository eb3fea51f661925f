// A binding pairs a declared table and its columns with the relation and attributes that the catalog has now.
import { samePresentType } from '../../../core/typed/join.ts';
import type { Column, Source, TableSchema } from '../../../core/typed/schema.ts';
import { showName, showType } from '../../../core/typed/type.ts';
import { Failure } from '../../../core/values/failure.ts';
import { type Attribute, type Relation, relationsNamed } from './catalog.ts';
import type { Connection } from './connection.ts';
import type { Mark } from './position.ts';
import { canRead, naturalType } from './types.ts';

export interface Binding {
  readonly table: TableSchema;
  readonly relation: Relation;
  /** One for each of the table's columns. */
  readonly attributes: readonly Attribute[];
}

/** Fails at a column that is missing or retyped. `marks` tell a renamed column from a dropped one. */
export async function bind(
  connection: Connection,
  source: Source,
  tables: readonly TableSchema[],
  marks: readonly Mark[],
): Promise<Binding[]> {
  const names = tables.map(sourceName);
  const relations = await relationsNamed(connection, source, names);
  return tables.map((table, i) => {
    const relation = relations[i];
    const mark = marks.find((it) => it.table === table.id && it.oid === relation.oid);
    return { table, relation, attributes: table.columns.map((column) => attributeOf(table, column, relation, mark)) };
  });
}

export function sourceName(table: TableSchema): string {
  return table.source?.options.table ?? splitName(table).own;
}

function attributeOf(table: TableSchema, column: Column, { sqlName, attributes }: Relation, mark?: Mark): Attribute {
  const attribute = attributes.find(({ name }) => name === column.name);
  const natural = attribute && naturalType(attribute);
  if (natural && (column.inferred ? samePresentType(natural, column.type) : canRead(attribute, column.type)))
    return attribute;
  const { schema, own } = splitName(table);
  const name = showName(column.name);
  // Inferred columns were brought in line with the catalog when the run was checked, so this change came after that.
  if (column.inferred)
    throw new Failure('source-changing', `${sqlName} was altered while it was being read`, 'try again');
  const scheme = `<<${showName(own)},${name}>>`;
  const mend = (steps: string) => `\`${schema === null ? steps : `evolve ${showName(schema)} { ${steps} }`}\``;
  if (natural) {
    const message = `column ${name} of ${sqlName} is now ${attribute.shownType}, where ${table.name} has ${showType(column.type)}`;
    throw new Failure('source-changed', message, `declare the column as \`${name}: ${showType(natural)}\``);
  }
  const number = mark?.columns.find(([id]) => id === column.id)?.[1];
  const renamed = attributes.find((it) => it.number === number);
  if (!renamed)
    throw new Failure('source-changed', `${sqlName} has no column ${name}`, `run ${mend(`contract ${scheme};`)}`);
  const message = `column ${name} of ${sqlName} is now called ${showName(renamed.name)}`;
  throw new Failure('source-changed', message, `run ${mend(`rename ${scheme} ${showName(renamed.name)};`)}`);
}

function splitName({ name }: TableSchema): { schema: string | null; own: string } {
  const dot = name.indexOf('.');
  return { schema: dot < 0 ? null : name.slice(0, dot), own: name.slice(dot + 1) };
}

export function reloadStatement(table: TableSchema): string {
  const { schema, own } = splitName(table);
  return `\`reload ${showName(schema ?? own)};\``;
}

/** Whether updates and deletes must come with the whole old row. */
export function needsOldRows({ key, remote, source }: Pick<TableSchema, 'key' | 'remote' | 'source'>): boolean {
  return key.length === 0 || (remote === true && source?.options.only?.join() !== 'insert');
}
