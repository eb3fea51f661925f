// The Spark views by which others read iql's tables and views.

import { type Expr, readView } from '../../core/typed/expr.ts';
import { rowType } from '../../core/typed/schema.ts';
import type { Declarations } from '../../core/typed/statement.ts';
import { bag, showType } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import { parenthesised, unionAll } from '../sql/text.ts';
import { SparkError } from './errors.ts';
import type { Connection } from './hive.ts';
import type { Manifest, PublicView } from './manifest.ts';
import type { Queries } from './queries.ts';

/** The property that tells iql's views from those of others. */
const OWNED = 'iql.public';
const SHOWN = 'iql_shown';

/** It leaves out a table or view that Spark cannot express, and the later of two that Spark would give one name. */
export function publicViewsOf({ tables, views }: Declarations, { translator, isStored }: Queries): PublicView[] {
  const values = [
    ...Array.from(tables, ([name, table]): [string, Expr] => [
      name,
      { kind: 'table', type: bag(rowType(table)), table, numbered: false },
    ]),
    ...Array.from(views, ([name, view]): [string, Expr] => [name, readView(view)]),
  ];
  const found = new Map<string, PublicView>();
  for (const [own, value] of values) {
    const name = own.replace(/\W/g, '_').toLowerCase();
    if (found.has(name) || name.startsWith('iql_')) continue;
    try {
      found.set(name, { name, query: translator.named(value, isStored), type: showType(value.type) });
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
    }
  }
  return [...found.values()];
}

interface Database {
  readonly connection: Connection;
  qualified(name: string): string;
}

/** `names` are all those in the database. `shown` is the manifest whose views are there now, if that is known. */
export async function updatePublicViews(
  database: Database,
  names: readonly string[],
  [number, manifest]: readonly [number, Manifest],
  shown: Manifest | null,
  warn: (line: string) => void,
): Promise<void> {
  const { connection } = database;
  const isOwn = async (name: string) =>
    (await connection.rows(`show tblproperties ${database.qualified(name)}`)).some(([key]) => key === OWNED);
  for (const name of manifest.retired)
    if (names.includes(name) && (await isOwn(name))) await connection.run(`drop view ${database.qualified(name)}`);
  const due: Renewal[] = [];
  for (const view of manifest.publicViews) {
    const { name } = view;
    const exists = names.includes(name);
    const former = exists ? shown?.publicViews.find((it) => it.name === name) : undefined;
    if (former?.query === view.query) continue;
    if (!exists || (await isOwn(name))) due.push({ ...view, exists, former });
    else
      warn(`the database has a table or view ${name} that iql did not make, so iql's own cannot be read by that name`);
  }
  if (due.length > 1) await changeOver(database, names, number, due);
  for (const { name, query, exists } of due) {
    const view = database.qualified(name);
    try {
      // Replacing a view drops it first, and a reader would miss it meanwhile.
      await connection.run(
        exists
          ? `alter view ${view} as\n${query}`
          : `create view ${view} tblproperties ('${OWNED}' = 'true') as\n${query}`,
      );
    } catch (error) {
      if (!(error instanceof SparkError)) throw error;
      warn(`${name} cannot be read by that name. ${error.message}`);
      if (exists) await connection.run(`drop view if exists ${view}`);
    }
  }
}

interface Renewal extends PublicView {
  readonly exists: boolean;
  readonly former: PublicView | undefined;
}

/**
 * Views are altered one at a time, so a query that joins two could meet two commits. Therefore each first chooses between
 * its former rows and its new ones by one further view, and altering that takes them all to commit `number`.
 */
async function changeOver(database: Database, names: readonly string[], number: number, due: readonly Renewal[]) {
  const { connection } = database;
  const kept = due.flatMap((view) =>
    view.former?.type === view.type && view.former ? { ...view, former: view.former } : [],
  );
  if (kept.length === 0) return;
  const shown = database.qualified(SHOWN);
  if (!names.includes(SHOWN)) await connection.run(`create view if not exists ${shown} as select 0L as number`);
  const when = (test: string, query: string) =>
    `select * from ${parenthesised(query)} where (select number from ${shown}) ${test} ${number}`;
  for (const { name, query, former } of kept) {
    const either = unionAll([when('<', former.query), when('>=', query)]);
    await connection.run(`alter view ${database.qualified(name)} as\n${either}`).catch((error) => {
      // The metastore may take only the shorter text that follows.
      if (!(error instanceof SparkError)) throw error;
    });
  }
  await connection.run(`alter view ${shown} as select ${number}L as number`);
}
