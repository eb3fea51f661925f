// A checkpoint writes the changed pages. Each `iql run` that writes commits by one, so that no later process pays for
// its changes. A process that stays open commits small changes to the log. It makes a checkpoint when it declares
// something or reads a file, when the log is long, when changed pages fill the cache, when it is idle, and when it
// closes.

import { keptViews, withGuards } from '../../core/typed/constraints.ts';
import { CLOCK, type ViewSchema } from '../../core/typed/schema.ts';
import { storedFacts, type ViewFacts } from '../../core/typed/view-facts.ts';
import { derivedUnder, readByForm } from '../../plan/algebra/dependencies.ts';
import type { Database } from '../database/database.ts';
import type { Waste } from './garbage.ts';
import type { FileLoader } from './loader.ts';

/**
 * How long the log may grow, in rows and in commits: to a fixed length, or to so many for each page that waits. A writer
 * that has been idle for `idleMs` leaves none.
 */
export const LOG_LIMITS = { rows: 2000, commits: 200, rowsPerPage: 128, commitsPerPage: 0.25, idleMs: 1000 };

/** A checkpoint is due once it costs little beside the commits that it folds in, or the changed pages fill the cache. */
export function hasLongLog({ tables, images }: FileLoader): boolean {
  const { rows, commits, rowsPerPage, commitsPerPage } = LOG_LIMITS;
  const pages = images.cache.changes;
  for (const { table, loggedRows, loggedCommits } of tables.values()) {
    if (loggedRows + table.writes > Math.max(rows, rowsPerPage * pages)) return true;
    if (loggedCommits > Math.max(commits, commitsPerPage * pages)) return true;
  }
  return images.cache.isOverfull;
}

/** No table under a sleeping view has changed, so its entries stay as they are, and it need not be planned. */
function sleepingNodes(loader: FileLoader, view: ViewSchema): ViewFacts['nodes'] {
  return loader.isAsleep(view) ? storedFacts.get(view)?.nodes : undefined;
}

/** The cache keys that are stored among a view's facts. A test's include those of its counter. */
export function ownNodeKeys({ plans, interprets }: Database, loader: FileLoader, view: ViewSchema): ViewFacts['nodes'] {
  if (interprets) return storedFacts.get(view)?.nodes;
  const keysOf = (kept: ViewSchema) =>
    sleepingNodes(loader, kept) ?? plans.ownNodes(plans.ofView(kept), kept).map((it) => loader.nameOf(it));
  return [...new Set(withGuards(view).flatMap(keysOf))];
}

export interface Checkpoint extends Waste {
  /** The ids of the arrays that the file has. */
  readonly arrays: ReadonlySet<number>;
}

/**
 * Makes the file's pages those in memory, empties the log, and removes what is no longer declared. The run's rows cannot
 * be undone afterwards.
 */
export function checkpoint(database: Database, loader: FileLoader, number: number): Checkpoint {
  const { cache, tables, images } = loader;
  const loaded = loader.loadedTables();
  const inForce = new Set(database.tablesInForce().map(({ id }) => id));
  const changed = new Set([...tables].flatMap(([id, table]) => (table.matchesCheckpoint ? [] : [id])));
  if (loader.storeTime()) changed.add(CLOCK.id);
  let replacedRows = loaded.reduce((sum, table) => sum + table.replacedRows, 0);
  for (const [id, table] of tables) {
    if (inForce.has(id)) continue;
    replacedRows += table.end;
    table.erase();
    tables.delete(id);
  }
  const views = database.interprets
    ? []
    : [...keptViews(database.declarations).values()].filter((it) => database.remote.isFilled(it));
  const planned = views.filter((view) => !sleepingNodes(loader, view));
  const nodes = derivedUnder(planned.flatMap((view) => readByForm(database.plans.ofView(view).form)));
  const wanted = new Set([
    ...nodes.map((node) => cache.ofNode(node).key),
    ...views.flatMap((view) => sleepingNodes(loader, view) ?? []),
  ]);
  const saved = new Set(Array.from(inForce, (id) => cache.ofTable(id).key));
  loader.images.settleLoans(cache.arraysBeyond(new Set([...wanted, ...saved])));
  for (const table of loaded) table.save(number);
  for (const node of nodes) {
    const entry = cache.ofNode(node);
    const instance = database.network.instanceOf(node);
    if (!instance || node.kind === 'reached' || saved.has(entry.key)) continue;
    const hasChanged = entry.tables.some((id) => changed.has(id));
    cache.saveNode(entry, instance, hasChanged);
    saved.add(entry.key);
  }
  const fits = (id: number) => (inForce.has(id) || id === CLOCK.id) && !changed.has(id);
  const hasRemoved = cache.remove(
    (key, under) => !saved.has(key) && !(under.every(fits) && (database.interprets || wanted.has(key))),
  );
  loader.missedCache = false;
  const arrays = images.finish(number, [...cache.arrays, ...[...tables.values()].flatMap((table) => table.arrays)]);
  const { releases } = images.dictionary;
  images.dictionary.releases = 0;
  return { arrays, replacedRows, releases, valueBytes: hasRemoved || releases > 0 ? images.valueBytes : 0 };
}
