// Queries on members, the input rows that a node keeps so that it can compute a group again. They are called `m`.

import { InternalError } from '../../../core/values/invariant.ts';
import type { AggregateNode, Measure, WindowMeasure, WindowNode } from '../../../plan/algebra/node.ts';
import { isCall } from '../../../plan/algebra/scalar.ts';
import type { Dialect } from '../dialect.ts';
import { freeDecimal } from '../dialects/common.ts';
import { at, type Column, matching, namesOf, netted } from '../relation.ts';
import { parenthesised, select, unionAll } from '../text.ts';
import type { Columns, Sources } from './operator.ts';
import { placeAmong } from './quantiles.ts';

/** The part of a query that lists the groups to compute again. It must not hide a table of the user's. */
export const TOUCHED = 'iql_touched';

/** The members of the groups that the input touches, which are all groups when the node is first filled. */
export function touchedMembers(dialect: Dialect, key: readonly Column[], { former, members }: Sources): string[] {
  return former
    ? [`${TOUCHED} as t`, `join ${members} as m on ${matching(dialect, key, 'm', 't')}`]
    : [`${members} as m`];
}

/** A row for each key that `from` has. Without the `having`, an empty key would give a row even for no input. */
export function perGroup(key: string[], items: string[], from: string, where: string[] = []): string {
  const having = key.length === 0 ? 'count(*) > 0' : undefined;
  return select({ items: [...key, ...items], from: [from], where, groupBy: key, having });
}

/** The groups that `from` has rows of. */
export function keysOf(key: readonly Column[], from: string, where: string[] = []): string {
  return perGroup(namesOf(key), ['count(*) as changes'], from, where);
}

type Grouped = Pick<Columns, 'columns' | 'key'>;

/** The rows that the node had in the groups that the query called `groups` lists, each with this weight. */
export function formerRows(
  dialect: Dialect,
  own: Grouped,
  { former }: Sources,
  groups: string,
  weight: string,
): string {
  return select({
    items: [...namesOf(own.columns, 'o'), `${weight} as weight`],
    from: [`${groups} as t`, `join ${former} as o on ${matching(dialect, own.key, 'o', 't')}`],
  });
}

/** The changes that put `rows` in the place of all that the touched groups had. */
export function replacing(dialect: Dialect, own: Grouped, sources: Sources, rows: string): string {
  const gone = sources.former ? [formerRows(dialect, own, sources, TOUCHED, '-o.weight')] : [];
  return netted(own.columns, `${parenthesised(unionAll([rows, ...gone]))} as both_states`);
}

export function partitionOf(key: readonly Column[]): string {
  return key.length > 0 ? `partition by ${namesOf(key, 'm').join(', ')}` : '';
}

export function windowOver(
  dialect: Dialect,
  key: readonly Column[],
  order: readonly Column[],
  descending: readonly boolean[],
): string {
  const keys = order.map((column, i) => dialect.ordered({ ...at('m', column), descending: descending[i] ?? false }));
  return `${partitionOf(key)} order by ${keys.join(', ') || 'm.weight'}`.trimStart();
}

/** A query for the key and the results of a measure that no running sum gives. */
export function recomputed(
  dialect: Dialect,
  node: AggregateNode,
  { columns, inputs, key }: Columns,
  measure: Measure,
  members: string[],
): string {
  const results = measure.results.map((result) => columns[result]);
  const order = measure.inputs.map((input) => inputs[input]);
  const window = windowOver(dialect, key, order, measure.descending);
  const where = measure.filter === null ? [] : [at('m', inputs[measure.filter]).sql];
  const own = order.map((column, i) => `${at('m', column).sql} as ${results[i].name}`);
  const from = (items: readonly string[]) => [
    `${parenthesised(select({ items: [...namesOf(key, 'm'), ...items], from: members, where }))} as members`,
  ];
  const grouped = (items: readonly string[], parts: readonly string[]) =>
    select({ items: [...namesOf(key), ...items], from: from(parts), groupBy: namesOf(key) });
  const [{ name }] = results;
  switch (measure.kind) {
    case 'first': {
      const ranked = from([...own, `row_number() over (${window}) as place`]);
      return select({ items: namesOf([...key, ...results]), from: ranked, where: ['place = 1'] });
    }
    case 'middles': {
      const place = placeAmong('total', measure.fraction as string, order[0].type);
      return grouped(
        ['floor', 'ceil'].map(
          (rounded, i) => `min(case when reached > ${rounded}(${place}) then ${name} end) as ${results[i].name}`,
        ),
        [
          ...own,
          `sum(m.weight) over (${window} rows unbounded preceding) as reached`,
          `sum(m.weight) over (${partitionOf(key)}) as total`,
        ],
      );
    }
    case 'sumDecimal': {
      const { input, isSquared } = termOfVariance(node, measure);
      const { sql } = at('m', inputs[input]);
      return grouped(
        [`sum(${isSquared ? 'excess * excess' : 'excess'} * weight) as ${name}`],
        [`${sql} - min(${sql}) over (${partitionOf(key)}) as excess`, 'm.weight'],
      );
    }
    case 'sumFloat':
      return grouped([`sum(${name} * weight) as ${name}`], [...own, 'm.weight']);
    case 'count':
    case 'exists':
    case 'sumExact':
    case 'collect':
      throw new InternalError(`a measure of the kind ${measure.kind} is additive or refused`);
  }
}

/**
 * Only `variance` sums Floats, and their squares, as Decimals. It is the same for values that are all moved by one amount,
 * so they are taken less the group's least: the two sums would otherwise cancel in doubles.
 */
export function termOfVariance(
  { blocks: [{ outputs }], measures }: AggregateNode | WindowNode,
  { inputs: [input], filter }: Measure | WindowMeasure,
) {
  const summed = outputs[input];
  const isSquared = isCall(summed, 'multiplyDecimal') && summed.args[0] === summed.args[1];
  const isPartner = ({ kind, inputs: [other], ...rest }: Measure | WindowMeasure) =>
    kind === 'sumDecimal' &&
    rest.filter === filter &&
    (isSquared
      ? outputs[other] === summed.args[0]
      : isCall(outputs[other], 'multiplyDecimal') && outputs[other].args.every((arg) => arg === summed));
  const partner = measures.find(isPartner);
  if (!partner) throw freeDecimal();
  return { input: isSquared ? partner.inputs[0] : input, isSquared };
}
