// Running SQL on a user's database.
//
// The program that embeds iql may have that database open through its own copy of SQLite. Two copies in one process
// cannot see each other's locks, so each would release the other's and reset the index that they share. A database
// that this process has open is therefore reached from a child process. So is one that is locked, since SQLite would
// hold the event loop while it waits.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { deserialize } from 'node:v8';
import type Database from 'better-sqlite3';
import { openDatabase, unloadable, using } from './connection.ts';
import { SQLITE_PATH, Sqlite } from './library.ts';
import { isOpenHere } from './locks.ts';

const BATCH_ROWS = 1000;
const IDLE_MILLISECONDS = 2000;

/**
 * The child answers a query with its columns, and each `false` that follows with a batch of rows, or null at the end. It
 * reads all the rows first: the host may be blocked on a write, and must not wait for a lock that waits for the host.
 */
const READER = `
  const Database = require(process.argv[1]);
  let batches = [];
  process.on('message', (query) => {
    if (!query) return process.send({ value: batches.pop() ?? null });
    let database;
    try {
      database = new Database(query.path, { readonly: true, fileMustExist: true });
      const statement = database.prepare(query.sql).raw().safeIntegers();
      const rows = [];
      const pack = () => batches.push(require('node:v8').serialize(rows.splice(0)));
      batches = [];
      for (const row of statement.iterate(...query.values)) if (rows.push(row) === ${BATCH_ROWS}) pack();
      pack();
      batches.reverse();
      const value = statement.columns();
      database.close();
      process.send({ value });
    } catch ({ message, code }) {
      database?.close();
      process.send({ error: { message, code } });
    }
  });`;

const WRITER = `
  const Database = require(process.argv[1]);
  const { path, sql, timeout } = JSON.parse(require('node:fs').readFileSync(0, 'utf8'));
  let database;
  try {
    database = new Database(path, { timeout });
    database.exec(sql);
  } catch ({ message, code }) {
    process.stdout.write(JSON.stringify({ message, code }));
  }
  database?.close();`;

const WORKER = `
  const Database = require(process.argv[1]);
  process.on('message', ({ path, work, input }) => {
    let database, answer;
    try {
      database = new Database(path, { timeout: 0 });
      answer = { value: (0, eval)('(' + work + ')')(database, input) };
    } catch ({ message, code }) {
      answer = { error: { message, code } };
    }
    database?.close();
    process.send(answer);
  });`;

/** Integers come as bigints. */
export interface Batch {
  readonly columns: readonly Database.ColumnDefinition[];
  readonly rows: readonly unknown[][];
}

/** One statement, and so one state of the database. There is at least one batch. */
export async function* select(path: string, sql: string, ...values: unknown[]): AsyncGenerator<Batch> {
  if (isOpenHere(path)) return yield* selectApart({ path, sql, values });
  const database = openDatabase(path, { readonly: true, fileMustExist: true, timeout: 0 });
  try {
    const statement = database.prepare<unknown[], unknown[]>(sql).raw().safeIntegers();
    const columns = statement.columns();
    const rows: unknown[][] = [];
    for (const row of statement.iterate(...values))
      if (rows.push(row) === BATCH_ROWS) yield { columns, rows: rows.splice(0) };
    return yield { columns, rows };
  } catch (error) {
    // A statement has its lock before it gives its first row.
    if (!isLocked(error)) throw error;
  } finally {
    database.close();
  }
  yield* selectApart({ path, sql, values });
}

/** For a small result. */
export async function selectAll(path: string, sql: string, ...values: unknown[]): Promise<Batch> {
  const batches: Batch[] = [];
  for await (const batch of select(path, sql, ...values)) batches.push(batch);
  return { columns: batches[0].columns, rows: batches.flatMap(({ rows }) => rows) };
}

/** The values of the first column. */
export async function selectValues<T>(path: string, sql: string, ...values: unknown[]): Promise<T[]> {
  return (await selectAll(path, sql, ...values)).rows.map(([value]) => value as T);
}

/** Runs one transaction that may write, and waits `timeout` for its lock. Whatever it leaves open is rolled back. */
export async function execute(path: string, sql: string, timeout: number): Promise<void> {
  try {
    if (!isOpenHere(path)) return void using(openDatabase(path, { timeout: 0 }), (database) => database.exec(sql));
  } catch (error) {
    if (!isLocked(error)) throw error;
  }
  const child = spawn(process.execPath, argumentsFor(WRITER), {
    env: environment(),
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  child.stdin.on('error', () => {}).end(JSON.stringify({ path, sql, timeout }));
  const [problem, [status]] = await Promise.all([text(child.stdout), once(child, 'close')]).catch(() => {
    throw childFailed();
  });
  if (status !== 0) throw childFailed();
  if (problem.length > 0) throw sqliteError(JSON.parse(problem));
}

function isLocked(error: unknown): boolean {
  return String((error as Problem).code).startsWith('SQLITE_BUSY');
}

/** Calls `work`, which may write, and waits for no lock. It must use nothing from outside itself, since its text may run apart. */
export async function workOn<I, T>(
  path: string,
  work: (database: Database.Database, input: I) => T,
  input: I,
): Promise<T> {
  if (!isOpenHere(path)) return using(openDatabase(path, { timeout: 0 }), (database) => work(database, input));
  const child = takeChild(WORKER);
  return ask<T>(child, { path, work: String(work), input }).finally(() => keepIdle(WORKER, child));
}

/** By their programs. A child that has finished is kept for a moment, since more work mostly follows. */
const idle = new Map<string, { readonly child: ChildProcess; readonly timer: NodeJS.Timeout }>();

async function* selectApart(query: object): AsyncGenerator<Batch> {
  const child = takeChild(READER);
  try {
    const columns = await ask<Batch['columns']>(child, query);
    for (let bytes = await ask<Buffer | null>(child, false); bytes; bytes = await ask(child, false))
      yield { columns, rows: deserialize(bytes) };
  } finally {
    keepIdle(READER, child);
  }
}

function keepIdle(program: string, child: ChildProcess): void {
  idle.get(program)?.child.kill();
  child.unref();
  child.channel?.unref();
  idle.set(program, { child, timer: setTimeout(() => child.kill(), IDLE_MILLISECONDS).unref() });
}

function takeChild(program: string): ChildProcess {
  const { child: kept, timer } = idle.get(program) ?? {};
  clearTimeout(timer);
  idle.delete(program);
  if (kept?.connected && !kept.killed) {
    kept.ref();
    kept.channel?.ref();
    return kept;
  }
  return spawn(process.execPath, argumentsFor(program), {
    env: environment(),
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    serialization: 'advanced',
  }).on('error', () => {});
}

function ask<T>(child: ChildProcess, request: object | false): Promise<T> {
  return new Promise((answered, failed) => {
    const ended = () => failed(childFailed());
    child.once('close', ended).once('message', ({ value, error }: { value: T; error?: Problem }) => {
      child.off('close', ended);
      if (error) failed(sqliteError(error));
      else answered(value);
    });
    if (child.connected) child.send(request);
    else ended();
  });
}

function argumentsFor(program: string): string[] {
  return ['--eval', program, SQLITE_PATH];
}

/** The child loads nothing of the host's, and under Electron it is plain Node. */
function environment(): NodeJS.ProcessEnv {
  return { ...process.env, NODE_OPTIONS: '', ELECTRON_RUN_AS_NODE: '1' };
}

interface Problem {
  readonly message: string;
  readonly code?: string;
}

function sqliteError({ message, code = 'SQLITE_ERROR' }: Problem): Error {
  return unloadable({ message, code }) ?? new Sqlite.SqliteError(message, code);
}

function childFailed(): Error {
  return sqliteError({
    message: 'it is locked or this program has it open, and the process that iql starts to reach it then has failed',
  });
}
