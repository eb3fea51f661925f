import { SPARK } from '../sql/dialects/spark.ts';
import type { Connection } from './hive.ts';

/** What iql's meaning needs, whatever the server's defaults are. */
const SETTINGS = {
  'spark.sql.variable.substitute': 'false',
  'spark.sql.ansi.enabled': 'true',
  'spark.sql.decimalOperations.allowPrecisionLoss': 'false',
  'spark.sql.parser.escapedStringLiterals': 'false',
  'spark.sql.caseSensitive': 'false',
  'spark.sql.session.timeZone': 'UTC',
  'spark.sql.parquet.datetimeRebaseModeInRead': 'CORRECTED',
  'spark.sql.parquet.datetimeRebaseModeInWrite': 'CORRECTED',
  'spark.sql.parquet.int96RebaseModeInRead': 'CORRECTED',
  'spark.sql.files.ignoreCorruptFiles': 'false',
  'spark.sql.files.ignoreMissingFiles': 'false',
  'spark.sql.legacy.javaCharsets': 'true',
  // With pruning, a row with too few or too many cells goes unnoticed.
  'spark.sql.csv.parser.columnPruning.enabled': 'false',
};

export async function configure(connection: Connection): Promise<void> {
  for (const [name, value] of Object.entries(SETTINGS)) await connection.run(`set ${name}=${value}`);
}

/** A column of a file, which may have any name. */
export function quoted(name: string): string {
  return `\`${name.replaceAll('`', '``')}\``;
}

export function literal(text: string): string {
  return SPARK.text(text);
}
