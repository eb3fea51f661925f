// What the editor knows of databases and change logs.
import type { NamedType } from '../check/host.ts';
import type { Source } from '../core/schema.ts';
import { showName, showType } from '../core/type.ts';
import { Failure } from '../runtime/failure.ts';
import { describeSchema, describeSource } from '../sources/index.ts';
import { canRead } from '../sources/logs/postgres/types.ts';
import type { SchemaTable } from '../sources/schema.ts';

const MOST_REMEMBERED = 1000;

/**
 * Remembers each answer, and each failure, until a script is opened or saved. Only the check that follows may ask a
 * database: while typing, a URL is often half of one.
 */
export class LiveSources {
  private readonly schemas = new Map<string, Promise<SchemaTable[]>>();
  private readonly columns = new Map<string, Promise<NamedType[]>>();
  private opening = 0;
  private closed = 0;

  constructor(private readonly reader = { describeSchema, describeSource }) {}

  renew(): void {
    this.schemas.clear();
    this.columns.clear();
    this.opening++;
  }

  /** Runs a check of the open scripts. */
  async during<T>(check: () => Promise<T>): Promise<T> {
    const { opening } = this;
    const result = await check();
    this.closed = opening;
    return result;
  }

  async describeSchema(source: Source): Promise<SchemaTable[]> {
    const key = keyOf(source);
    if (source.options.format === 'postgres' && this.closed === this.opening && !this.schemas.has(key))
      throw new Failure('unasked-database', 'the database has not been asked about this yet', 'save the script');
    const tables = await remembered(this.schemas, key, () => this.reader.describeSchema(source));
    // The checker goes on to ask for a single table by its full name.
    if (source.options.table && tables.length === 1) this.schemas.set(keyOf(tables[0].source), Promise.resolve(tables));
    return tables;
  }

  async describeSource(source: Source, declared: readonly NamedType[], inferRest: boolean): Promise<NamedType[]> {
    if (source.options.format !== 'postgres') {
      const key = JSON.stringify([source, declared, inferRest]);
      return remembered(this.columns, key, () => this.reader.describeSource(source, declared, inferRest));
    }
    const [{ columns }] = await this.describeSchema(source);
    const rest = new Map(columns.map((column) => [column.name, column]));
    for (const { name, type } of declared) {
      const found = rest.get(name)?.type;
      if (!found) throw new Failure('missing-column', `${source.options.table} has no column ${showName(name)}`);
      if (!canRead(found, type))
        throw new Failure(
          'column-type',
          `${showName(name)} is ${showType(found)}, which cannot be read as ${showType(type)}`,
        );
      rest.delete(name);
    }
    return [...declared, ...(inferRest ? rest.values() : [])];
  }
}

function keyOf({ path, env, folder, options: { format, table } }: Source): string {
  return JSON.stringify([path, env, folder, format, table]);
}

function remembered<T>(answers: Map<string, T>, key: string, ask: () => T): T {
  if (answers.size >= MOST_REMEMBERED && !answers.has(key)) answers.clear();
  const answer = answers.get(key) ?? ask();
  answers.set(key, answer);
  return answer;
}
