// Finds the rows that a run would give to each view and take from it. No view is computed for this.
//
// The run is undone in any case, and the views follow an undo as they do any change. So the feed of a view that the run
// has left declared as it was gives its changes backwards. A view that the run has replaced is read before the undo, and
// the one that it replaced afterwards.

import { showValue } from '../../core/conversions/show.ts';
import { type Converter, widener } from '../../core/conversions/widen.ts';
import { readView } from '../../core/typed/expr.ts';
import { exactJoin, sameType } from '../../core/typed/join.ts';
import type { ViewSchema } from '../../core/typed/schema.ts';
import { tablesUnder } from '../../core/typed/traverse.ts';
import { isCollection, nullable, record, resultRowType, showName, showType, type Type } from '../../core/typed/type.ts';
import { compare, unchanged, type Value } from '../../core/values/value.ts';
import type { Emit, Follower } from '../../engine/evaluator.ts';
import { Feed } from '../../engine/state/feed.ts';
import type { Database } from '../database/database.ts';

const ROWS_SHOWN = 3;

/** Counts rows, and keeps the least few. */
class Tally {
  count = 0;
  private readonly first: Value[] = [];

  add(row: Value, copies: number): void {
    const { first } = this;
    this.count += copies;
    if (first.length === ROWS_SHOWN && compare(row, first[ROWS_SHOWN - 1]) >= 0) return;
    for (let copy = 0; copy < Math.min(copies, ROWS_SHOWN); copy++) first.push(row);
    first.sort(compare).splice(ROWS_SHOWN);
  }

  lines(sign: string, type: Type): string[] {
    const more = this.count - this.first.length;
    const rows = this.first.map((row) => showValue(row, type));
    return [...rows, ...(more > 0 ? [`… ${more.toLocaleString('en-US')} more`] : [])].map((text) => `${sign} ${text}`);
  }
}

/** How the rows of two definitions of a view are compared. */
interface Comparison {
  /** The types as which the former and the new rows are shown. */
  readonly types: readonly [Type, Type];
  readonly converters: readonly [Converter, Converter];
  /** False if they have nothing in common, so that all of the one go and all of the other come. */
  readonly overlaps: boolean;
  /** What has become of the fields. */
  readonly notes: readonly string[];
}

export class RowChanges {
  readonly added = new Tally();
  readonly removed = new Tally();

  constructor(readonly comparison: Comparison) {}

  readonly add: Emit = (row, copies) => (copies > 0 ? this.added : this.removed).add(row, Math.abs(copies));

  get areAny(): boolean {
    return this.added.count + this.removed.count > 0;
  }

  firstRows(): string[] {
    const [former, next] = this.comparison.types;
    return [...this.added.lines('+', next), ...this.removed.lines('-', former)];
  }
}

/** Calls `rollBack`, and gives the changes that this has undone, by the name of their view. */
export function undoneRows(database: Database, rollBack: () => void): Map<string, RowChanges> {
  const written = new Set(database.written.flatMap(({ rows, schema }) => (rows.mark > 0 ? schema.id : [])));
  const isReached = (view: ViewSchema) =>
    written.size > 0 &&
    !database.loader?.isAsleep(view) &&
    [...tablesUnder(view.definition).values()].some(({ id, remote }) => remote || written.has(id));
  const found = new Map<string, RowChanges>();
  const followers: Follower[] = [];
  const afterwards: (() => void)[] = [];
  try {
    for (const [name, view] of database.declarations.views) {
      const old = database.committed.views.get(name);
      if ((old === view && !isReached(view)) || !database.canAsk(view) || (old && !database.canAsk(old))) continue;
      const changes = new RowChanges(comparisonOf(elementOf(old ?? view), elementOf(view)));
      found.set(name, changes);
      if (old === view) {
        const follower = database.follow(view);
        followers.push(follower);
        afterwards.push(() => follower.changes((row, copies) => changes.add(row, -copies)));
      } else if (old) afterwards.push(compared(database, old, view, changes));
      else eachRow(database, view, changes.add);
    }
    rollBack();
    for (const finish of afterwards) finish();
  } finally {
    for (const follower of followers) follower.close();
  }
  return found;
}

/** Reads `view` now, and gives a function that reads `old`. */
function compared(database: Database, old: ViewSchema, view: ViewSchema, changes: RowChanges): () => void {
  const { converters, overlaps } = changes.comparison;
  const feed = new Feed();
  const add: Emit = overlaps ? (row, copies) => feed.add(row, copies) : changes.add;
  eachRow(database, view, (row, copies) => add(converters[1](row), copies));
  return () => {
    eachRow(database, old, (row, copies) => add(converters[0](row), -copies));
    const net = feed.drain();
    for (let at = 0; at < net.length; at += 2) changes.add(net[at], net[at + 1] as number);
  };
}

function elementOf({ definition: { type } }: ViewSchema): Type {
  return resultRowType(type);
}

function eachRow({ unchecked }: Database, view: ViewSchema, emit: Emit): void {
  if (isCollection(view.definition.type)) unchecked.each(readView(view), emit);
  else emit(unchecked.value(readView(view)), 1);
}

function comparisonOf(former: Type, next: Type): Comparison {
  const apart = { types: [former, next], converters: [unchanged, unchanged], overlaps: false } as const;
  if (former === next) return { ...apart, overlaps: true, notes: [] };
  const retyped = (subject: string, was: Type, is: Type) =>
    sameType(was, is) ? [] : [`${subject} ${showType(is)}, from ${showType(was)}`];
  const [before, after] = [fieldsOf(former), fieldsOf(next)];
  if (!before || !after) {
    const type = exactJoin(former, next);
    const notes = retyped('its rows become', former, next);
    if (!type) return { ...apart, notes };
    return { types: [type, type], converters: [widener(former, type), widener(next, type)], overlaps: true, notes };
  }

  const lacking = (verb: string, own: typeof before, other: typeof before) => {
    const names = [...own.keys()].filter((name) => !other.has(name)).map(showName);
    return names.length === 0 ? [] : [`${verb} the ${names.length === 1 ? 'field' : 'fields'} ${names.join(', ')}`];
  };
  const notes = [...lacking('gains', after, before), ...lacking('loses', before, after)];
  const common = new Map<string, Type>();
  for (const [name, type] of after) {
    const was = before.get(name);
    const joined = was && exactJoin(was, type);
    if (was) notes.push(...retyped(`${showName(name)} becomes`, was, type));
    if (joined) common.set(name, joined);
  }
  if (common.size === 0) return { ...apart, notes };
  if (common.size < Math.max(before.size, after.size))
    notes.push(`compared on ${[...common.keys()].map(showName).join(', ')}`);
  const type = nullable(record([...common.keys()], [...common.values()]));
  return { types: [type, type], converters: [picker(before, common), picker(after, common)], overlaps: true, notes };
}

function fieldsOf(type: Type): Map<string, Type> | null {
  return type.kind === 'struct' && type.names ? new Map(type.names.map((name, i) => [name, type.fields[i]])) : null;
}

/** Takes a record to one with some of its fields, in wider types. */
function picker(from: ReadonlyMap<string, Type>, to: ReadonlyMap<string, Type>): Converter {
  const names = [...from.keys()];
  const parts = Array.from(to, ([name, type]) => [names.indexOf(name), widener(from.get(name) as Type, type)] as const);
  return (row) => (row === null ? null : parts.map(([place, widen]) => widen((row as readonly Value[])[place])));
}
