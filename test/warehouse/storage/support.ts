import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { PAGE_LENGTH } from '../../../src/engine/state/numbers.ts';
import { open } from '../../../src/index.ts';
import { Sqlite } from '../../../src/io/sqlite/library.ts';
import { unpack } from '../../../src/warehouse/storage/blob.ts';
import { WarehouseFile } from '../../../src/warehouse/storage/file.ts';
import { arraysOf } from '../../../src/warehouse/storage/images.ts';
import { decodePage } from '../../../src/warehouse/storage/page-codec.ts';
import { builtCommand, execute } from '../../support/command.ts';
import { type Files, folderWith } from '../../support/folder.ts';

export const FILE = 'w.iqldb';

export const SHOP = `
  table orders (id: Int key, who: String, amount: Int);
  view spend = gc sum [{o.who, o.amount} | o <- orders];
  insert into orders [{1, 'ann', 10}, {2, 'bob', 20}];`;

/** A folder in which the built command works on one warehouse. */
export function site(files?: Files, folder = folderWith(files)) {
  const iql = (...args: string[]) => execute(folder, [process.execPath, builtCommand, ...args, '--db', FILE]);
  const attempt = (script: string, ...options: string[]) => iql('run', '-e', script, '--format', 'json', ...options);
  return {
    folder,
    file: path.join(folder, FILE),
    iql,
    attempt,
    /** What a run that must succeed prints. */
    run(script: string, ...options: string[]): string {
      const { status, stdout, stderr } = attempt(script, ...options);
      expect(status, stderr).toBe(0);
      return stdout.trimEnd();
    },
  };
}

/** Opens the warehouse in this process, for one run. */
export async function runOn(file: string, script: string, values?) {
  const db = await open(file);
  try {
    return await db.run(script, values);
  } finally {
    await db.close();
  }
}

/** The first value that a SQL statement gives, if it gives any. */
export function sql(file: string, statement: string) {
  const connection = new Sqlite(file);
  try {
    const prepared = connection.prepare(statement);
    return prepared.reader ? prepared.pluck().get() : void prepared.run();
  } finally {
    connection.close();
  }
}

/** Changes a warehouse with SQL, and seals it, so that it is not refused as a mixed copy. */
export function tamper(path: string, statements: string): void {
  const file = new WarehouseFile(path);
  file.begin(true);
  file.exec(statements);
  file.commit(file.head());
  file.close();
}

/** A digest of each file in a folder, by name. */
export function fingerprint(folder: string): string[] {
  const digest = (name) => createHash('sha256').update(readFileSync(path.join(folder, name)));
  return readdirSync(folder).map((name) => `${name} ${digest(name).digest('hex')}`);
}

/** The files of the folder whose bytes have the text. */
export function filesWith(folder: string, text: string): string[] {
  // Closing a file in this process would release the locks that a handle has on it.
  const { stdout } = execute(folder, ['grep', '--files-with-matches', '--recursive', '--fixed-strings', text, '.']);
  return stdout.split('\n').filter(Boolean);
}

const JOINED_PAGES =
  "select unhex(group_concat(hex(data), '' order by id)) from pages where id >= 1 << 26 group by id >> 3";

/** Every number on a page of an array. */
export function storedNumbers(file: string): Set<number> {
  const connection = new Sqlite(file);
  const pages = connection.prepare(JOINED_PAGES).pluck().all() as Buffer[];
  connection.close();
  const numbers = new Set<number>();
  for (const bytes of pages) {
    const page = new Float64Array(PAGE_LENGTH);
    decodePage(bytes, page);
    for (const number of page) numbers.add(number);
  }
  return numbers;
}

export function arraysOfTable(file: string, id: number): number[] {
  return arraysOf(unpack(`rows ${id}`, sql(file, `select data from head where part = 'rows ${id}'`)).value);
}

/** Changes some limits until the test ends. */
export function limit<Limits extends object>(limits: Limits, changes: Partial<Limits>): void {
  const usual = { ...limits };
  Object.assign(limits, changes);
  onTestFinished(() => void Object.assign(limits, usual));
}

export async function handleOn(file: string, options?) {
  const db = await open(file, options);
  onTestFinished(() => db.close());
  return db;
}
