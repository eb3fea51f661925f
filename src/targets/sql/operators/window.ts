// A window is computed again for each group that a change touches, and its changes are the difference.
//
// Each copy of a member becomes a row, and is given its `place` in its group. All frames are then frames of places, so
// they agree on which copy is which. For `sum w.upto.x` and `max (takeLast 2 w.upto).x`, the steps are:
//
//   placed   row_number() over (partition by key order by at) as place, row_number() over (… order by x desc) as best
//   framed   sum(x) over (… order by place rows unbounded preceding), the x of the least `best` in the last two rows

import { INT } from '../../../core/typed/type.ts';
import { InternalError } from '../../../core/values/invariant.ts';
import type { WindowMeasure, WindowNode } from '../../../plan/algebra/node.ts';
import type { Dialect } from '../dialect.ts';
import { MAX_SQL_FRAME } from '../limits.ts';
import { at, type Column, namesOf } from '../relation.ts';
import { select, withParts } from '../text.ts';
import { untranslatable } from '../untranslatable.ts';
import { keysOf, partitionOf, replacing, TOUCHED, termOfVariance, touchedMembers, windowOver } from './members.ts';
import type { Columns, Sources, SqlOperator } from './operator.ts';
import { placeAmong } from './quantiles.ts';

const PLACE: Column = { name: 'place', type: INT };

export const WINDOW: SqlOperator<WindowNode> = {
  layOut: (_node, { columns, inputs, key }) => ({
    kind: 'bag',
    columns,
    key: columns,
    lookups: [key],
    members: inputs,
  }),
  changes,
};

function changes(dialect: Dialect, node: WindowNode, own: Columns, sources: Sources): string {
  const { columns, inputs, key } = own;
  const copies = select({
    items: [...namesOf(inputs, 'm'), 'm.weight', `${dialect.copies('m.weight')} as copy_number`],
    from: touchedMembers(dialect, key, sources),
  });
  const writer = new MeasureWriter(dialect, node, own);
  const results = node.measures.flatMap((measure) => {
    const values = writer.results(measure);
    return measure.results.map((result, i) => ({ result, sql: values[i] }));
  });
  const items = results
    .sort((a, b) => a.result - b.result)
    .map(({ result, sql }) => `cast(${sql} as ${dialect.type(columns[result].type)}) as ${columns[result].name}`);
  const parts: [string, string][] = [['copies', copies]];
  for (const [name, added] of Object.entries(writer.steps)) {
    const named = Array.from(added, ([sql, column]) => `${sql} as ${column}`);
    if (named.length > 0) parts.push([name, select({ items: ['*', ...named], from: [`${parts.at(-1)?.[0]} as m`] })]);
  }
  const rows = select({
    items: [...namesOf(key, 'm'), ...items, 'cast(1 as bigint) as weight'],
    from: [`${parts.at(-1)?.[0]} as m`],
  });
  if (sources.former) parts.unshift([TOUCHED, keysOf(key, `${sources.input} as i`)]);
  return withParts(parts, replacing(dialect, own, sources, rows));
}

/** Window functions cannot nest, so each is a column of one of three steps, which later ones read as `m`. */
class MeasureWriter {
  /** The names of each step's columns, by their SQL. */
  readonly steps = { placed: new Map<string, string>(), marked: new Map(), framed: new Map() };
  private readonly order: readonly Column[];

  constructor(
    private readonly dialect: Dialect,
    private readonly node: WindowNode,
    private readonly own: Columns,
  ) {
    this.order = own.inputs.slice(node.keyCount, node.keyCount + node.descending.length);
    this.steps.placed.set(this.numbering(own.key, this.order, node.descending), PLACE.name);
  }

  /** SQL for each of the measure's results, on the rows of the last step. */
  results(measure: WindowMeasure): string[] {
    const { dialect, own } = this;
    const { kind, from, to, filter } = measure;
    const inputs = measure.inputs.map((input) => own.inputs[input]);
    const values = inputs.map((column) => at('m', column));
    const frame = this.frame(from, to);
    const framed = (sql: string) => this.column('framed', sql);
    const counted = (sql: string) =>
      filter === null ? sql : `case when ${at('m', own.inputs[filter]).sql} then ${sql} end`;
    const over = (aggregate: string, sql: string) => framed(`${aggregate}(${counted(sql)}) over (${frame})`);
    const leastBy = (rank: string) =>
      values.map((value) => framed(dialect.windows.leastBy(value, counted(rank), frame)));
    switch (kind) {
      case 'own':
        return [values[0].sql];
      case 'copy':
        return [framed(this.numbering([...own.key, ...this.order], [PLACE], []))];
      case 'count':
        return [filter === null && from === null && to === 0 ? 'm.place' : over('count', '1')];
      case 'exists':
        return [`${over('count', '1')} > 0`];
      case 'sumExact':
      case 'sumFloat':
        return [`coalesce(${over('sum', values[0].sql)}, 0)`];
      case 'sumDecimal': {
        // Taken less the frame's mean, the values sum to 0, and their squares to their variance times their number.
        const { input, isSquared } = termOfVariance(this.node, measure);
        const { sql } = at('m', own.inputs[input]);
        return [isSquared ? `coalesce(${over('var_pop', sql)} * ${over('count', sql)}, 0)` : '0'];
      }
      case 'first':
        return leastBy(this.column('placed', this.numbering(own.key, inputs, measure.descending)));
      case 'head':
      case 'last':
        if (from !== null && from === to) return [framed(this.neighbour(counted(values[0].sql), from))];
        return leastBy(kind === 'head' ? 'm.place' : `${Number.MAX_SAFE_INTEGER} - m.place`);
      case 'middles': {
        const { median, ranked } = dialect.windows;
        const [{ sql, type }] = values;
        if (median && measure.fraction === '0.5') return median(counted(sql), frame).map(framed);
        const place = placeAmong(`greatest(${over('count', sql)}, 1)`, measure.fraction as string, type);
        const ranks = ['floor', 'ceil'].map((rounded) => `cast(${rounded}(${place}) as integer)`);
        return ranked(counted(sql), ranks, frame, framed);
      }
      case 'rank':
      case 'denseRank': {
        const differs = values.map(({ sql }) => `${sql} is distinct from ${this.neighbour(sql, -1)}`);
        const start = this.column('marked', `case when ${['m.place = 1', ...differs].join(' or ')} then m.place end`);
        return [framed(`${kind === 'rank' ? 'max' : 'count'}(${start}) over (${this.frame(null, 0)})`)];
      }
      case 'collect':
        throw new InternalError('a window that gathers its frames is refused before this');
    }
  }

  private column(step: keyof MeasureWriter['steps'], sql: string): string {
    const columns = this.steps[step];
    if (!columns.has(sql)) columns.set(sql, `${step}${columns.size + 1}`);
    return `m.${columns.get(sql)}`;
  }

  private numbering(key: readonly Column[], order: readonly Column[], descending: readonly boolean[]): string {
    return `row_number() over (${windowOver(this.dialect, key, order, descending)})`;
  }

  private neighbour(sql: string, offset: number): string {
    const window = windowOver(this.dialect, this.own.key, [PLACE], []);
    return `${offset < 0 ? 'lag' : 'lead'}(${sql}, ${Math.abs(offset)}) over (${window})`;
  }

  /** A frame that reaches the end is taken backwards, since engines go over it anew for each row if its start moves. */
  private frame(from: number | null, to: number | null): string {
    const { key } = this.own;
    if (from === null && to === null) return partitionOf(key);
    const [start, end] = to === null ? [null, -(from as number)] : [from, to];
    const window = windowOver(this.dialect, key, [PLACE], [to === null]);
    return `${window} rows between ${start === null ? 'unbounded preceding' : bound(start)} and ${bound(end)}`;
  }
}

function bound(offset: number): string {
  if (Math.abs(offset) > MAX_SQL_FRAME)
    throw untranslatable(
      `a part of a window that reaches more than ${MAX_SQL_FRAME.toLocaleString('en-US')} rows away`,
    );
  return offset === 0 ? 'current row' : `${Math.abs(offset)} ${offset < 0 ? 'preceding' : 'following'}`;
}
