import type { Database } from 'better-sqlite3';

export function quotedName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** Closing rolls back whatever `work` has left open. */
export function using<T>(database: Database, work: (database: Database) => T): T {
  try {
    return work(database);
  } finally {
    database.close();
  }
}
