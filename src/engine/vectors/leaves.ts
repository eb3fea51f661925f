// Builds the trees of a forest's small groups, which are one leaf each. Sorting their entries together and then building
// each tree by itself would cost several calls for every group.
import { checkMemory, tickMany } from '../../core/values/limits.ts';
import { HEADER, ROOMS } from '../state/arena.ts';
import type { ForestLoad } from '../state/batch.ts';
import type { Column } from '../state/column.ts';
import type { Forest } from '../state/forest.ts';
import { CHUNKS } from './chunk.ts';
import { areInts, holdsBig, orderByGroup, writeLeaves } from './kernels.ts';
import { compacted, type Scratch } from './scratch.ts';

const LEAF_ENTRIES = ROOMS[ROOMS.length - 1];

/** Takes the entries of the small groups out of the load, if its cells are in the order of their values. Groups are below `end`. */
export function plantLeaves(scratch: Scratch, load: ForestLoad, descending: readonly boolean[], end: number): void {
  const { forest, groups, weights, columns, size } = load;
  const { arena, width } = forest;
  const holdsCodes = (column: Column) =>
    column.mayHoldCodes() && (column.kind === 'coded' || holdsBig(column.flat.subarray(0, size) as Float64Array));
  if (forest.entries > 0 || arena.backing || size === 0 || 2 * size > LEAF_ENTRIES * end || columns.some(holdsCodes))
    return;
  // No leaf has room for twice its entries.
  const mostCells = (entries: number) => HEADER * Math.min(entries, end) + 2 * (width + 1) * entries;
  checkMemory('state', 8 * mostCells(size));
  const order = scratch.ints(size);
  const owners = scratch.forReading(groups.flat.subarray(0, size), size);
  const few = orderByGroup(owners, LEAF_ENTRIES, scratch.ints(end).fill(0), order);
  const heads = scratch.doubles(2 * end).fill(0);
  const signs = scratch.resident(Int32Array.from(descending, (flag) => (flag ? -1 : 1))) as Int32Array;
  const rooms = scratch.resident(Int32Array.from(ROOMS)) as Int32Array;
  const entries = scratch.ints(1).fill(0);
  arena.reserve(mostCells(few));
  for (let from = 0, to = 0; from < few; from = to) {
    to = Math.min(from + CHUNKS.length, few);
    while (to < few && owners[order[to]] === owners[order[to - 1]]) to++;
    tickMany(to - from);
    scratch.during(() => {
      const places = order.subarray(from, to);
      const cells = scratch.doubles((width + 1) * places.length);
      for (const [i, { flat }] of [...columns, weights].entries())
        cells.set(scratch.gather(flat, places), i * places.length);
      const nodes = scratch.doubles(mostCells(places.length));
      const sorted = scratch.gather(owners, places) as Int32Array;
      const used = nodes.subarray(0, writeLeaves(sorted, cells, signs, rooms, arena.end, nodes, heads, entries));
      if (!areInts(used)) arena.widen();
      arena.flat.set(used, arena.end);
      arena.end += used.length;
    });
  }
  arena.resize(arena.end);
  forest.heads.data = compacted(heads, heads.length);
  if (!forest.heads.narrow) arena.widen();
  forest.entries = entries[0];
  forest.version++;
  load.size -= few;
  for (const { flat } of [groups, weights, ...columns]) flat.set(scratch.gather(flat, order.subarray(few)));
}

/** One part of the first entry of each group from 1 up to `end`. Any root begins with the first entry under it. */
export function firstCells({ heads, arena }: Forest, part: number, end: number, ifEmpty: number): Float64Array {
  const [roots, nodes] = [heads.all, arena.all];
  const cells = new Float64Array(end - 1).fill(ifEmpty);
  for (let group = 1; group < end && 2 * group < roots.length; group++)
    if (roots[2 * group] !== 0) cells[group - 1] = nodes[roots[2 * group] + HEADER + part];
  return cells;
}
