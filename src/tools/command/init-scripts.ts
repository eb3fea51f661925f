// The scripts that `iql init` writes.

import { posix } from 'node:path';
import { Failure } from '../../core/values/failure.ts';
import { GZIP, UNLISTED } from '../../io/files.ts';
import { isDataFile } from '../../io/readers/formats.ts';
import { schemaFiles, tablesInFile } from '../../io/readers/schema.ts';
import { SYSTEM } from '../../language/checker/catalog/catalog.ts';
import { MAIN } from '../../language/checker/catalog/schemas.ts';
import { isLibraryName } from '../../language/checker/context/library.ts';
import { STATEMENT_WORDS, spellName } from '../../language/syntax/source-text.ts';

/** JSON files that hold a program's settings, and no data. */
const SETTINGS = /^(iql|package|package-lock|[jt]sconfig)\.json$/;

/** A project for an empty folder, by path. */
export const STARTER: [path: string, text: string][] = [
  [
    'data/orders.csv',
    'id,customer,status,amount\n1,Ada,paid,120.00\n2,Bo,returned,35.50\n3,Ada,paid,19.90\n4,Bo,paid,64.00\n',
  ],
  ['sources.iql', "table orders from 'data/orders.csv';\n"],
  ['staging/paid.iql', "/// The orders that have been paid for.\nview paid = [o | o <- orders; o.status = 'paid'];\n"],
  [
    'marts/revenue.iql',
    '/// What each customer has paid.\nview revenue = [(customer, total: sum o.amount) | o <- paid; group by o.customer];\n',
  ],
];

/** Declares those of the folder's files that hold data and can be read. Null if none does. */
export async function sourcesScript(
  folder: string,
  paths: readonly string[],
  tell: (note: string) => void,
): Promise<string | null> {
  const taken = new Set([MAIN, SYSTEM, ...STATEMENT_WORDS]);
  const lines: string[] = [];
  for (const path of paths) {
    const file = posix.basename(path);
    if (!isDataFile(file, undefined) || SETTINGS.test(file) || UNLISTED.test(file)) continue;
    try {
      const kind = await kindOf(folder, path);
      lines.push(`${kind} ${freshName(file, taken)} from '${path.replaceAll("'", "''")}';\n`);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      tell(`left out ${path}: ${error.message}`);
    }
  }
  return lines.length > 0 ? lines.join('') : null;
}

/** A file of several tables is a schema. Throws a `Failure` if it cannot be read. */
async function kindOf(folder: string, path: string): Promise<'table' | 'schema'> {
  if (path.includes('\r\n')) throw new Failure('unreadable-script', 'a script cannot spell its name');
  const [file] = await schemaFiles({ folder, path, options: {} });
  const tables = await tablesInFile(file, {});
  return tables.length === 1 && !tables[0].children ? 'table' : 'schema';
}

/** A name like the file's that needs no backticks, and hides nothing. */
function freshName(file: string, taken: Set<string>): string {
  const words = posix.parse(file.replace(GZIP, '')).name.match(/[\p{L}\p{N}_][\p{L}\p{M}\p{N}_]*/gu) ?? ['data'];
  const stem = words.join('_').replace(/^(?=\p{N})/u, 'data_');
  let name = stem;
  for (let copy = 2; taken.has(name) || isLibraryName(name) || spellName(name) !== name; copy++)
    name = `${stem}_${copy}`;
  taken.add(name);
  return name;
}
