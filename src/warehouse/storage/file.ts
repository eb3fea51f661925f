// The SQLite file of a warehouse. Its `application_id` is 0x69716c77, and its `user_version` is the format, which is 4.
// Every later release opens every earlier format (`chunks.ts`), and test/warehouse/storage/fixtures has a file of each.
// Everything but a page is a blob (`blob.ts`). These are the SQLite tables:
//
//   head      Named parts, which are listed below.
//   tables    For each table id, `[end, rows, digest, description, hashes of undeclared fields, last commit that
//             changed its pages]`. Row numbers are below `end`. The digest and the description identify the source
//             files as last read, and the rules by which they were. Hidden tables have negative ids.
//   pages     The pages of every array, as of the last checkpoint (`page-file.ts`, `page-codec.ts`).
//   log       For each table id and commit since: `[previous commit, values of each column]`, the changed row
//             numbers, which of them are in use, and each column's cells (`cells.ts`).
//   pieces    For each table id, what is known of its files (`pieces-file.ts`). It may be absent.
//   cache     The images of indexes and of views' state, and what planning has learnt from samples, keyed by the plan
//             and the engine's build. It is no part of the format: any of it may be deleted, and is derived again.
//
// These are the parts of `head`. Those from `garbage` on may be absent.
//
//   commits      `[last commit, last checkpoint, [[table id, last commit, commits, rows], …], id, seal]`. The list says
//                what the log holds. The id is the `commit` that readers of changes get. It and the seal (`seal.ts`)
//                may be missing.
//   catalog      The declarations, as JSON (`language/checker/saved/form.ts`).
//   facts        A cache of what each view names and reads (`language/checker/saved/facts.ts`). It counts only for the
//                build and the catalog that it was written with.
//   rows ID      The image of a table (`images.ts`): `[end, rows]`, an array that is 1 for rows in use, and an array
//                for each column, in the order of their ids. Rows count from 1.
//   dictionary   `[last array id, image]`. The image has the number of codes, a shift, the number of free codes, a hash
//                table of pairs of `hashValue` and code (`engine/state/storable-dictionary.ts`), and the free codes.
//   garbage      `[bytes, rests]`, by which a sweep becomes due (`garbage.ts`).
//   clock        The time that the cached views have, as ISO text.
//   adaptations  `[[view, whether it was redefined, method, view it started from, [[table, rows read], …],
//                [line for explain, …], rows shipped], …]`.
//   positions,   JSON (`metadata-parts.ts`): how far each log has been read, each history's latest time, the views for
//   hidden       which the data decided whether they are stored, and the tables that hold waiting changes, hold rows
//                that are set aside, and stand in for remote ones.

import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type Sqlite from 'better-sqlite3';
import type { Value } from '../../core/values/value.ts';
import { orNull } from '../../io/errors.ts';
import { openDatabase } from '../../io/sqlite/connection.ts';
import { isInUse, isWarehouse, WAREHOUSE_APPLICATION_ID } from '../../io/sqlite/locks.ts';
import { pack, unpack } from './blob.ts';
import { aboutFile, changedMeanwhile, FileProblem, foreign, gone, readOnly } from './errors.ts';
import { refuseNetworkDisk } from './network-disks.ts';
import { Presence } from './presence.ts';
import { isReadOnly, StillFile } from './read-only.ts';
import { EMPTY_SEAL, SEALED, Seal, type SealedTable } from './seal.ts';

const FORMAT_VERSION = 4;
export const PAGES = 'create table pages (id integer primary key, data blob not null);';
/** No writer holds a reader up. Only SQLite does, for the moment in which it creates the file, recovers it or last closes it. */
const READER_WAIT_MS = 5000;
const HOLDER_NOTE_MS = 200;
/** A transaction checks that the file is still there only if the last check is older than this. */
const PRESENCE_MS = 1;
/** So many commits are copied from the `-wal` into the file at once, and then one a second. */
const FREE_FLUSHES = 8;
/** So many of SQLite's changed pages may wait in memory for the commit. SQLite takes a multiple of 256 for no limit. */
const UNWRITTEN_PAGES = 2000;

export type LogExtent = readonly [table: number, lastCommit: number, commits: number, rows: number];

/** What every run reads first, and every commit writes. */
export interface Head {
  /** The number of the last commit. */
  readonly commits: number;
  /** The number of the last commit that did more than add to the log, which is a checkpoint. */
  readonly reshaped: number;
  /** There is one for each table that has a log. */
  readonly logs: readonly LogExtent[];
  /** The id of the last commit that a run made, or 0. A mere checkpoint or compaction keeps it. */
  readonly commitId: number;
}

/** SQLite keeps the comment in the first page, by which `Presence` tells apart two warehouses of one script. */
const newSchema = () => `
  create table head (part text primary key, data blob not null /* ${Math.random().toString(36).slice(2)} */);
  create table tables (id integer primary key, about blob not null);
  ${PAGES}
  create table log (table_id integer, commit_number integer, data blob not null,
    unique (table_id, commit_number));
  create table cache (key text, part text, data blob not null, unique (key, part));
  create index cache_parts on cache (part);
  pragma application_id = ${WAREHOUSE_APPLICATION_ID};
  pragma user_version = ${FORMAT_VERSION};`;

/** The SQLite file: its identity, its transactions and its lock. It is created when it is first locked. */
export class WarehouseFile {
  /** False for an earlier format, as of the last `readFormat`. */
  hasPages = true;
  readonly seal = new Seal(this);
  private connection: Sqlite.Database | null = null;
  private readonly statements = new Map<string, Sqlite.Statement>();
  private isWalSet = false;
  /** It was created here, and nothing has been committed to it from here. */
  private isUnused = false;
  private notedAt = 0;
  private presence: Presence | null = null;
  private presentAt = 0;
  /** Set while the connection reads a read-only file without a lock. */
  private still: StillFile | null = null;
  /** How long SQLite itself waits for a lock, which holds the event loop. */
  private waitMs = 0;
  private flushes = 0;
  private readonly openedAt = performance.now();

  /** `name` is what messages call it. */
  constructor(
    readonly name: string,
    readonly path = resolve(name),
  ) {}

  get exists(): boolean {
    return this.connection !== null;
  }

  get inTransaction(): boolean {
    return this.connection?.inTransaction ?? false;
  }

  /** Starts a transaction that sees the last commit. Without a file to read, there is none, and every query is empty. A writer never waits: it is `busy`. */
  begin(writing: boolean): void {
    this.end();
    if (writing && !this.isWalSet && !isReadOnly(this.path)) refuseNetworkDisk(this.path);
    this.waitFor(writing ? 0 : READER_WAIT_MS);
    if (this.still && (this.still.hasLog || this.still.hasChanged || (writing && !isReadOnly(this.path)))) {
      this.checkPresent();
      this.close();
    }
    if (!this.connection && !this.connect(writing)) return;
    if (writing && this.still) throw readOnly();
    if (this.presence?.loss || performance.now() - this.presentAt > PRESENCE_MS) this.checkPresent();
    try {
      if (writing && !this.isWalSet) this.connection?.pragma('journal_mode = wal');
      this.isWalSet ||= writing;
      this.run(writing ? 'begin immediate' : 'begin');
    } catch (error) {
      throw this.ifBusy(error);
    }
    if (!writing) return;
    this.seal.afterLocking();
    this.noteHolder();
  }

  /** Takes the write lock only if it is free. */
  tryLock(): boolean {
    try {
      this.begin(true);
      return true;
    } catch {
      return false;
    }
  }

  bytes(): number {
    return this.value('select page_count * page_size from pragma_page_count, pragma_page_size') as number;
  }

  /** Writes the file anew, without its free pages and whatever lies in the gaps of the others. No transaction may be open. */
  vacuum(): void {
    try {
      this.waitFor(0);
      this.exec('vacuum');
    } catch (error) {
      throw this.ifBusy(error);
    }
  }

  /** Copies the `-wal` into the file, and empties it. That fails while another process reads an earlier commit. */
  emptyWal(): void {
    this.waitFor(0);
    if (this.connection?.pragma('wal_checkpoint(truncate)', { simple: true }) === 0) return;
    throw new FileProblem('busy', 'is in use by another process, which still sees deleted values');
  }

  /** Copies commits from the `-wal` into the file, so that a copy of the file alone has them. That doubles a commit's cost. */
  flush(isDue: boolean): void {
    if (!isDue && this.flushes > FREE_FLUSHES + (performance.now() - this.openedAt) / 1000) return;
    this.flushes++;
    // The commits are safe in the `-wal` even if the file has no room for them.
    orNull(() => this.connection?.pragma('wal_checkpoint(passive)'));
    this.presence?.check();
  }

  head(): Head {
    const [commits, reshaped, logs, commitId = 0] = (this.exists ? this.part('commits') : [0, 0, []]) as [
      number,
      number,
      LogExtent[],
      number?,
    ];
    return { commits, reshaped, logs, commitId };
  }

  /** Reads a named part of the head. A part that has no `fallback` must be there. */
  part(name: string, fallback?: Value): Value {
    const [found] = this.rows('select data from head where part = ?', name);
    return found || fallback === undefined ? unpack(name, found?.[0]).value : fallback;
  }

  writePart(name: string, value: Value): void {
    this.put('head', { part: name }, pack(name, { value, arrays: [] }));
  }

  /** Writes a blob that begins with its checksum. */
  put(table: SealedTable, key: Record<string, unknown>, blob: Buffer): void {
    const [{ column }, values] = [SEALED[table], Object.values(key)];
    this.seal.subtract(table, `${Object.keys(key).join(' = ? and ')} = ?`, values);
    const replacing = `on conflict do update set ${column} = excluded.${column} where ${column} != excluded.${column}`;
    this.run(`insert into ${table} values (${'?, '.repeat(values.length)}?) ${replacing}`, ...values, blob);
    this.seal.add(table, blob);
  }

  remove(table: SealedTable, where: string, ...values: unknown[]): void {
    this.seal.subtract(table, where, values);
    this.run(`delete from ${table} where ${where}`, ...values);
  }

  commit({ commits, reshaped, logs, commitId }: Head): void {
    this.writePart('commits', [commits, reshaped, logs, commitId, this.seal.next()]);
    this.checkPresent();
    this.run('commit');
    this.seal.afterCommit();
    this.isUnused = false;
    this.checkPresent();
  }

  /** Checks a copy that nobody else has open, gives it a seal of its own, and closes it. That needs no `-wal`, so any disk will do. */
  sealCopy(): void {
    this.isWalSet = true;
    try {
      this.begin(true);
      this.readFormat();
      if (this.hasPages) this.commit(this.head());
    } finally {
      this.close();
    }
  }

  readFormat(): void {
    if (this.connection) checkIdentity(this.connection);
    this.hasPages = !this.connection || this.connection.pragma('user_version', { simple: true }) === FORMAT_VERSION;
  }

  /** For a file of an earlier format, whose tables are all in memory. A checkpoint must follow in this transaction. */
  upgrade(): void {
    this.exec(`drop table chunks; delete from cache; ${PAGES} pragma user_version = ${FORMAT_VERSION}`);
    this.hasPages = true;
  }

  /** Undoes whatever is not committed. */
  end(): void {
    if (this.connection?.inTransaction) this.run('rollback');
  }

  /** The statements may change any blob, so the next commit adds up the checksums anew. */
  exec(statements: string): void {
    this.seal.added = null;
    this.connection?.exec(statements);
  }

  run(sql: string, ...values: unknown[]): void {
    this.statement(sql).run(...values);
  }

  rows<Row extends unknown[]>(sql: string, ...values: unknown[]): Row[] {
    try {
      return this.connection ? (this.statement(sql).all(...values) as Row[]) : [];
    } finally {
      this.checkStill();
    }
  }

  /** The first value of the first row, if there is one. */
  value(sql: string, ...values: unknown[]): unknown {
    try {
      return this.connection ? (this.statement(sql).get(...values) as unknown[] | undefined)?.[0] : undefined;
    } catch (error) {
      throw aboutFile(this.name, error);
    } finally {
      this.checkStill();
    }
  }

  /** Gives a large result row by row. Nothing may be written until it ends. */
  *stream<Row extends unknown[]>(sql: string, ...values: unknown[]): Iterable<Row> {
    try {
      if (this.connection) yield* this.statement(sql).iterate(...values) as Iterable<Row>;
    } finally {
      this.checkStill();
    }
  }

  close(): void {
    this.seal.close();
    this.end();
    this.presence?.check();
    if (this.connection && this.isUnused && !this.presence?.loss) this.removeIfStillUnused(this.connection);
    this.connection?.close();
    this.connection = this.still = null;
    this.statements.clear();
    this.presence?.close();
    this.presence = null;
    if (this.notedAt > 0 && this.holder() === holderNote()) rmSync(this.holderPath, { force: true });
  }

  private waitFor(milliseconds: number): void {
    if (milliseconds !== this.waitMs) this.connection?.exec(`pragma busy_timeout = ${milliseconds}`);
    this.waitMs = milliseconds;
  }

  private checkPresent(): void {
    this.presence?.check();
    if (this.presence?.loss) throw gone(this.presence.loss);
    this.presentAt = performance.now();
  }

  private checkStill(): void {
    if (this.still?.hasChanged) throw aboutFile(this.name, changedMeanwhile());
  }

  private statement(sql: string): Sqlite.Statement {
    let statement = this.statements.get(sql);
    if (!statement) {
      statement = (this.connection as Sqlite.Database).prepare(sql);
      if (statement.reader) statement.raw();
      this.statements.set(sql, statement);
    }
    return statement;
  }

  private connect(create: boolean): boolean {
    if (!create && !existsSync(this.path)) return false;
    if (!existsSync(dirname(this.path)))
      throw new FileProblem('missing-folder', 'cannot be created: its folder does not exist');
    const stats = statSync(this.path, { throwIfNoEntry: false });
    // SQLite would take a file of one byte for an empty one.
    if (stats && (!stats.isFile() || stats.size === 1)) throw foreign();
    // The host's own database must not be opened even to look at it, in case the host has another copy of SQLite.
    if (isInUse(this.path) && !isWarehouse(this.path)) throw foreign();
    this.seal.beforeConnecting();
    const still = isReadOnly(this.path) ? StillFile.at(this.path) : null;
    const connection = still?.open() ?? openDatabase(this.path, { timeout: this.waitMs });
    try {
      if (isBlank(connection) && create) {
        connection.pragma('page_size = 16384');
        connection.transaction(() => isBlank(connection) && this.create(connection)).immediate();
      }
      if (isBlank(connection)) {
        connection.close();
        return false;
      }
      checkIdentity(connection);
      connection.exec('pragma synchronous = full; pragma fullfsync = on; pragma journal_size_limit = 67108864');
      connection.pragma('secure_delete = fast');
      // Pages that are written early and then change again make the commit read back all of its `-wal`.
      connection.pragma(`cache_spill = ${UNWRITTEN_PAGES}`);
      this.presence = new Presence(this.path, connection);
    } catch (error) {
      connection.close();
      throw this.ifBusy(error);
    }
    [this.connection, this.still] = [connection, still];
    try {
      this.seal.check();
    } catch (error) {
      this.close();
      throw this.ifBusy(error);
    }
    return true;
  }

  private create(connection: Sqlite.Database): void {
    connection.exec(newSchema());
    connection
      .prepare("insert into head values ('commits', ?)")
      .run(pack('commits', { value: [0, 0, [], 0, EMPTY_SEAL], arrays: [] }));
    this.isUnused = true;
  }

  /** Leaving WAL mode fails while another process has the file open, and SQLite refuses a late one a removed file. */
  private removeIfStillUnused(connection: Sqlite.Database): void {
    try {
      connection.pragma('busy_timeout = 0');
      if (connection.pragma('journal_mode = delete', { simple: true }) !== 'delete') return;
      connection.exec('begin exclusive');
      if (this.head().commits === 0) rmSync(this.path);
    } catch {
      // If the file cannot be removed, an empty warehouse is left, which does no harm.
    }
  }

  private get holderPath(): string {
    return `${this.path}-writer`;
  }

  /** The note only serves a message, so a disk that refuses it is no reason to stop. */
  private noteHolder(): void {
    if (Date.now() - this.notedAt < HOLDER_NOTE_MS) return;
    this.notedAt = Date.now();
    try {
      writeFileSync(this.holderPath, holderNote());
    } catch {}
  }

  private holder(): string {
    return orNull(() => readFileSync(this.holderPath, 'utf8')) ?? '';
  }

  private ifBusy(error: unknown): unknown {
    if (!String((error as { code?: string }).code).startsWith('SQLITE_BUSY')) return error;
    const message = `is held by ${this.holder().slice(0, 200) || 'another process'}, which is writing to it`;
    if (this.waitMs > 0) return new FileProblem('warehouse-busy', message, 'try again when that run has ended');
    return new FileProblem('busy', message, 'write in `await db.write(() => …)`, which waits for its turn');
  }
}

/** Arguments are left out, since they may hold secrets. */
function holderNote(): string {
  const { hostname } = process.getBuiltinModule('node:os');
  return `process ${process.pid} (${process.argv[1] ?? process.title}) on ${hostname()}`;
}

function isBlank(connection: Sqlite.Database): boolean {
  return (
    connection.pragma('schema_version', { simple: true }) === 0 &&
    connection.pragma('application_id', { simple: true }) === 0
  );
}

function checkIdentity(connection: Sqlite.Database): void {
  if (connection.pragma('application_id', { simple: true }) !== WAREHOUSE_APPLICATION_ID) throw foreign();
  const version = connection.pragma('user_version', { simple: true }) as number;
  if (version >= 1 && version <= FORMAT_VERSION) return;
  const message = `has format ${version}, which is newer than this iql knows (${FORMAT_VERSION})`;
  throw new FileProblem('newer-warehouse', message, 'upgrade iql');
}
