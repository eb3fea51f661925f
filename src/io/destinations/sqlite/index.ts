// A SQLite file as a destination. It is opened for each write, so one that is removed or replaced is noticed.

import { setTimeout as pause } from 'node:timers/promises';
import { namesServer, type Source } from '../../../core/typed/schema.ts';
import type { Reader } from '../../../core/typed/statement.ts';
import { fixedScale, type Type } from '../../../core/typed/type.ts';
import { Failure } from '../../../core/values/failure.ts';
import type { Value } from '../../../core/values/value.ts';
import { orNull, systemReason } from '../../errors.ts';
import { locate, showTarget } from '../../location.ts';
import { showText } from '../../messages.ts';
import { DOUBLE_DIGITS } from '../../readers/grid/grid.ts';
import { workOn } from '../../sqlite/access.ts';
import { fitsDouble, flatText } from '../../writers/cells.ts';
import { exportPathOf, findTarget, readerOf } from '../../writers/target.ts';
import type { Destination, StaleTable, TableWrite } from '../destination.ts';
import { type Cell, type JobColumn, type JobTable, writeTables } from './transaction.ts';

const LOCK_WAIT_MS = 2000;

const WAYS_OUT: readonly (readonly [RegExp, string])[] = [
  [/^SQLITE_(BUSY|LOCKED)/, 'end the transaction that another program has open on it'],
  [/^SQLITE_(FULL|IOERR)|^ENOSPC/, 'make room on its disk'],
  [/^SQLITE_(READONLY|CANTOPEN|PERM)|^E(ACCES|PERM|ROFS)/, 'give this user the right to write the file and its folder'],
  [/^SQLITE_(NOTADB|CORRUPT)/, 'move the file away, and iql makes it anew'],
  [/^SQLITE_CONSTRAINT/, 'drop the trigger or index that refuses the rows'],
];

export class SqliteDestination implements Destination {
  constructor(
    private readonly target: Source,
    private readonly readers: () => readonly Reader[],
  ) {}

  async write(writes: readonly TableWrite[], note: (line: string) => void): Promise<StaleTable[]> {
    try {
      if (namesServer(locate(this.target)))
        throw this.failure('it is no PostgreSQL URL', 'give a `postgres://` URL or a SQLite file');
      const found = findTarget(exportPathOf(this.target), true);
      await this.refuseSource();
      this.checkNames(writes);
      const tables = writes.map((it) => this.jobOf(it));
      const { stale, notes, foreign } = await patiently(() => workOn(found.file, writeTables, tables));
      if (foreign) {
        const hint = `name another \`table\`${foreign.kind === 'table' ? ', or add `overwrite: true` to replace it' : ''}`;
        throw this.failure(`iql did not make the ${foreign.kind} ${showText(foreign.name)}`, hint);
      }
      for (const line of notes) note(line);
      return stale;
    } catch (error) {
      throw this.explained(error);
    }
  }

  /** Fails if the warehouse reads the file. What else may be wrong with the file is left to `write`. */
  async refuseSource(): Promise<void> {
    const found = orNull(() => findTarget(exportPathOf(this.target), true));
    const reader = found && (await readerOf(found, this.readers()));
    if (reader) throw this.failure(`${reader.title} reads it`, 'publish to another file');
  }

  async close(): Promise<void> {}

  private failure(reason: string, hint: string): Failure {
    return new Failure('unpublishable', `cannot publish to ${showTarget(this.target)}: ${reason}`, hint);
  }

  private explained(error: unknown): unknown {
    const { code = '', message } = error as NodeJS.ErrnoException;
    if (code === 'unwritable-file') {
      const reason = message.slice(`cannot write ${showTarget(this.target)}: `.length);
      return this.failure(reason, reason.includes('does not exist') ? 'make the folder' : 'publish to another file');
    }
    const reason = code.startsWith('SQLITE_') ? message : systemReason(error);
    const hint = WAYS_OUT.find(([codes]) => codes.test(code))?.[1] ?? 'change the view, or `unpublish` it';
    return reason ? this.failure(reason, hint) : error;
  }

  private checkNames(writes: readonly TableWrite[]): void {
    const taken = new Set<string>();
    for (const { name } of writes.map(({ table }) => table)) {
      const folded = name.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
      if (taken.has(folded) || /^sqlite_|^iql_(publications$|rows_)/.test(folded))
        throw this.failure(`the name ${showText(name)} is taken`, 'name another `table`');
      taken.add(folded);
    }
  }

  private jobOf({ table, rows, ...rest }: TableWrite): JobTable {
    const { name, description, key, overwrite } = table;
    if (table.columns.length === 0) throw this.failure(`${showText(name)} has no columns`, 'give the view a field');
    const columns = table.columns.map(({ name, type, description }, i): JobColumn => {
      const storage = storageOf(type);
      const needsText = !!storage.digits && rows.some(([cells]) => cells[i] !== null && !fitsNumber(cells[i], type));
      return { name, description, isNullable: type.nullable, ...storage, needsText };
    });
    const cellAt = (value: Value, i: number): Cell => {
      const cell = cellOf(value, table.columns[i].type);
      if (typeof cell !== 'string' || cell.isWellFormed()) return cell;
      const reason = `the column ${showText(columns[i].name)} of ${showText(name)} has half of a surrogate pair`;
      throw this.failure(reason, 'mend that text, or leave its row out of the view');
    };
    return { ...rest, name, description, key, overwrite, columns, rows: rows.map(([it, n]) => [it.map(cellAt), n]) };
  }
}

/** SQLite's own wait for a lock would hold the event loop. */
async function patiently<T>(attempt: () => Promise<T>): Promise<T> {
  const end = performance.now() + LOCK_WAIT_MS;
  for (let wait = 2; ; wait = Math.min(2 * wait, 200)) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error as { code?: string }).code?.startsWith('SQLITE_BUSY') || performance.now() > end) throw error;
      await pause(wait);
    }
  }
}

/** These are the types that an export gives. */
function storageOf(type: Type): Pick<JobColumn, 'declared' | 'digits'> {
  const scale = fixedScale(type);
  if (type.kind === 'int') return { declared: 'INTEGER', digits: 'integer' };
  if (type.kind === 'decimal') {
    if ((scale ?? 0) > DOUBLE_DIGITS) return { declared: 'DECIMAL TEXT' };
    return { declared: scale === null ? 'DECIMAL' : `DECIMAL(${DOUBLE_DIGITS}, ${scale})`, digits: 'real' };
  }
  const declared: Partial<Record<Type['kind'], string>> = {
    bool: 'BOOLEAN',
    float: 'REAL',
    date: 'DATE',
    timestamp: 'TIMESTAMP',
  };
  return { declared: declared[type.kind] ?? 'TEXT' };
}

function fitsNumber(value: Value, { kind }: Type): boolean {
  if (kind !== 'int') return fitsDouble(value);
  return typeof value === 'number' || BigInt.asIntN(64, value as bigint) === value;
}

function cellOf(value: Value, type: Type): Cell {
  if (value === null) return null;
  if (type.kind === 'bool' || type.kind === 'float') return Number(value);
  // With a space, as SQLite's own functions write it, so that the two compare.
  return type.kind === 'timestamp' ? flatText(value, type).replace('T', ' ') : flatText(value, type);
}
