// Finds out whether an evolution can alter a stored table in place, so that a step costs only the columns that it adds.

import { call, comprehension, field, filter, generator, struct } from '../../../core/typed/build.ts';
import type { Expr } from '../../../core/typed/expr.ts';
import { isLive, rowType, type Source, type TableSchema } from '../../../core/typed/schema.ts';
import type { AlteredTable } from '../../../core/typed/statement.ts';
import { substitution } from '../../../core/typed/substitute.ts';
import { tablesUnder } from '../../../core/typed/traverse.ts';
import { BOOL, bag, INT, tuple } from '../../../core/typed/type.ts';
import type { TableShape } from '../../checker/catalog/schemas.ts';
import { ofStored, select, withoutLastJoins } from '../shapes/tables.ts';

interface InPlace extends Pick<AlteredTable, 'cells'> {
  /** The ids of the columns that stay, which come first. */
  readonly keptIds: readonly number[];
}

/** Null unless the table has the rows and the key of `origin`, and then some of its columns in order, and then new ones. */
export function inPlace(shape: TableShape, origin: TableSchema, source: Source | null): InPlace | null {
  const stored = ofStored(origin);
  const keptCount = shape.attributes.findLastIndex(({ column }) => column) + 1;
  const kept = withoutLastJoins({ ...shape, attributes: shape.attributes.slice(0, keptCount) });
  const hasSameKey = kept.keys?.length === stored.keys?.length && !kept.keys?.some((it, i) => it !== stored.keys?.[i]);
  if (kept.source !== stored.source || !hasSameKey) return null;
  const places = kept.attributes.map(({ value }) => stored.attributes.findIndex((it) => it.value === value));
  const isInOrder = places.every(
    (place, i) => place > (places[i - 1] ?? -1) && kept.attributes[i].column === origin.columns[place],
  );
  if (!isInOrder || !origin.key.every((place) => places.includes(place))) return null;
  const keptIds = places.map((place) => origin.columns[place].id);
  const added = shape.attributes.slice(keptCount).map(({ value }) => value);
  if (added.every(isNullAlways)) return { keptIds };
  // A log is followed anew for a table that has been copied, and nothing can be computed from a remote one.
  if (isLive(origin) || isLive({ source })) return null;
  const cells = cellsOf(shape, origin, added);
  return [...tablesUnder(cells).values()].some(({ remote }) => remote) ? null : { keptIds, cells };
}

function cellsOf(shape: TableShape, table: TableSchema, values: readonly Expr[]): Expr {
  const loop = generator('row', { kind: 'table', type: bag(tuple([INT, rowType(table)])), table, numbered: true });
  const [number, row] = [field(loop.variable, 0), field(loop.variable, 1)];
  if (shape.source === ofStored(table).source)
    return comprehension([loop], struct([number, ...values.map(substitution(shape.row, row))]));
  // Values that were joined to the table find their rows by its key.
  const keys = shape.keys ?? [];
  const joined = generator('joined', select(shape, struct([...keys, ...values])));
  const matches = table.key.map((place, i) => filter(call('same', BOOL, field(joined.variable, i), field(row, place))));
  const found = values.map((_, i) => field(joined.variable, keys.length + i));
  return comprehension([loop, joined, ...matches], struct([number, ...found]));
}

function isNullAlways(value: Expr): boolean {
  return value.kind === 'widen' ? isNullAlways(value.of) : value.kind === 'constant' && value.value === null;
}
