// A watch that starts again, as a service does after every crash, must not repeat the writes of its script.
//
// Writes depend on each other, as a `delete` and the `insert` after it do. So they are remembered together: each table
// that they write has an entry with one digest of them all, and of the `let`s that they name. If any was edited while
// nobody watched, all run again, as under `iql run`. Dropping a table forgets its entry, so its writes run again too.

import { textOf } from '../../syntax/source-text.ts';
import { isWrite } from '../../syntax/traits.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { digestOf, type HistoryEntry, namesIn, wordsOf } from '../catalog/history.ts';
import { splitName } from '../catalog/schema-graph.ts';
import type { ScriptStatement } from '../context/host.ts';
import { counted } from '../context/wording.ts';
import { remember } from '../run/remembering.ts';
import type { Run } from '../run/run.ts';
import { namesReached, rolledBack } from '../run/scripts.ts';

export class WatchedWrites {
  /** The writes outside `once` blocks, each with the name by which the script calls its table. */
  private readonly tables = new Map<ScriptStatement, string>();
  private readonly digest: string;
  private skipped = 0;
  private outdated = 0;
  private repeated = 0;

  /** `script` also has the statements that an edit leaves out of the run. */
  constructor(
    private readonly run: Run,
    script: readonly ScriptStatement[],
  ) {
    const undone = rolledBack(script);
    for (const item of script)
      if (isWrite(item.statement) && item.once === null && !undone.has(item))
        this.tables.set(item, item.statement.table.text);
    this.digest = digestOf(withLets([...this.tables.keys()], script).flatMap(wordsOf));
  }

  /** Whether an earlier watch has carried out the run's current statement, which must not run again. */
  skips(): boolean {
    const { run } = this;
    if (run.host.watch !== 'starts') return false;
    const table = this.tables.get(run.current);
    if (table === undefined) {
      if (!this.readsEarlierState()) return false;
      this.outdated++;
      return true;
    }
    const isDone = this.isDone(table);
    if (isDone) this.skipped++;
    else if (run.atStart.history.has(keyOf(table)) && !this.isDone(table, run.atStart)) this.repeated++;
    return isDone;
  }

  /** To be called for a write that runs. Its entry gets the digest at the end, so that the table's other writes run too. */
  noteWrite(subject: Omit<HistoryEntry, 'kind'>): void {
    const table = this.tables.get(this.run.current);
    if (table !== undefined) remember(this.run, keyOf(table), { kind: 'write', ...subject });
  }

  /** Remembers the writes, and says what became of them. */
  finish(): void {
    const { run, digest, skipped, outdated, repeated } = this;
    for (const key of new Set(Array.from(this.tables.values(), keyOf))) {
      const entry = run.catalog.history.get(key);
      if (entry && entry.digest !== digest) remember(run, key, { ...entry, digest });
    }
    const before = outdated > 0 ? `, and ${counted(outdated, 'statement')} about the rows before that` : '';
    if (skipped + outdated > 0)
      run.tell(`skipped ${counted(skipped, 'write')} that an earlier watch has carried out${before}`);
    if (repeated > 0)
      run.tell(
        `the script's writes have changed since it was last watched, so ${counted(repeated, 'write')} ran; a \`once\` block keeps a write from repeating`,
      );
  }

  private isDone(table: string, { history }: Pick<Catalog, 'history'> = this.run.catalog): boolean {
    return history.get(keyOf(table))?.digest === this.digest;
  }

  /** Whether the current statement exports or checks a table that a write further on has changed since. */
  private readsEarlierState(): boolean {
    const { current, catalog, script, position } = this.run;
    if (current.statement.kind !== 'export' && current.statement.kind !== 'assert') return false;
    const names = namesReached(catalog, current, true);
    const dropped = new Set<string>();
    return script.slice(position).some((item) => {
      if (item.statement.kind === 'drop') dropped.add(item.statement.name.text);
      const table = this.tables.get(item);
      if (table === undefined || dropped.has(table)) return false;
      return this.isDone(table) && names.has(splitName(catalog.schemas, table)[1]);
    });
  }
}

function keyOf(table: string): string {
  return `watched ${table}`;
}

/** The texts of the writes, and of the script's `let`s that they name by way of any others. */
function withLets(writes: readonly ScriptStatement[], script: readonly ScriptStatement[]): string[] {
  const lets = new Map<string, ScriptStatement[]>();
  for (const item of script)
    if (item.statement.kind === 'let')
      lets.set(item.statement.name.text, [...(lets.get(item.statement.name.text) ?? []), item]);
  const reached = new Set(writes);
  for (const { statement } of reached)
    for (const name of namesIn(textOf(statement.span))) for (const item of lets.get(name) ?? []) reached.add(item);
  return Array.from(reached, ({ statement }) => textOf(statement.span));
}
