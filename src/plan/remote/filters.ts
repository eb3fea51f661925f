// Which rows of a remote table can ever take part in a join. Only those have to be kept.
//
// The idea is that of self-maintainable views, whose auxiliary views are cut down by keys and references. Take
//
//   [{h.town, s.note} | s <- sales; h <- shops; s.shop = h.id; s.amount > 100; h.floors > 1]
//
// A shop with one floor never takes part, and neither does a sale of 100 or less. If `sales.shop` references `shops`,
// and shops are never updated, then a sale's shop is there before the sale and stays as it is. So a sale in a shop with
// one floor never takes part either. The filter of `s` is `s.amount > 100`, with the filter of `h` as a partner.
import { locationOf, type TableSchema } from '../../core/typed/schema.ts';
import { implies } from '../adapt/implication.ts';
import { type MatchColumns, Vocabulary } from '../adapt/vocabulary.ts';
import { equalitiesOf } from '../algebra/equalities.ts';
import { type Join, newVariable, type TableNode, tableNode, type Variable } from '../algebra/node.ts';
import {
  and,
  columnOf,
  combine,
  FALSE,
  isCall,
  or,
  type Scalar,
  same,
  subterms,
  TRUE,
  usesJust,
} from '../algebra/scalar.ts';

export type TablesByName = ReadonlyMap<string, TableSchema>;

/** The rows of a table that can take part at one place of a join, whatever becomes of the other tables. */
export interface RowFilter {
  readonly table: TableSchema;
  readonly variable: Variable;
  /** They read nothing but `variable`. */
  readonly conditions: readonly Scalar[];
  readonly partners: readonly Partner[];
}

/** The `columns` of a row, given by id, must hold the key of a row that passes `filter`. */
export interface Partner {
  readonly columns: readonly number[];
  readonly filter: RowFilter;
}

/** Compares plans that were made under different declarations of the same tables. */
export const byTableId: MatchColumns = (former, input) => {
  const isSame =
    former.kind === 'table' && input.kind === 'table' ? former.table.id === input.table.id : former === input;
  return isSame ? input.columns.map((_, i) => i) : null;
};

export function tableOf({ relation }: Variable): TableSchema | null {
  return relation?.kind === 'table' ? relation.table : null;
}

/** A newer runtime may have other rules for a zone. Stand-ins outlast that, so what they hold must not depend on one. */
export function readsZones(scalar: Scalar): boolean {
  return [...subterms([scalar])].some((it) => isCall(it, 'toZone', 'fromZone'));
}

export function everyRow(table: TableSchema): RowFilter {
  return { table, variable: newVariable(table.name, tableNode(table)), conditions: [], partners: [] };
}

/** Gives a filter for each atom of the join that scans a table. */
export function filtersIn(join: Join, tables: TablesByName): RowFilter[] {
  const variables = join.atoms.flatMap(({ variable }) => (tableOf(variable) ? [variable] : []));
  const { equalities } = equalitiesOf(join.conditions);
  const isColumn = (variable: Variable, position: number) => (scalar: Scalar) =>
    scalar.op === 'column' &&
    !scalar.hasLookup &&
    scalar.variables[0] === variable &&
    scalar.index === tableOf(variable)?.columns[position].id;
  const known = new Map<Variable, RowFilter>();
  const filterOf = (variable: Variable): RowFilter => {
    const { table } = variable.relation as TableNode;
    const partnersBy = ({ columns, table: name }: TableSchema['references'][number]) =>
      variables.flatMap((other) => {
        const parent = tableOf(other) as TableSchema;
        const isTied = (column: number, i: number) =>
          equalities.some(
            ({ members }) => members.some(isColumn(variable, column)) && members.some(isColumn(other, parent.key[i])),
          );
        return parent.name === name && outlives(parent, table, tables) && columns.every(isTied)
          ? [{ columns: columns.map((i) => table.columns[i].id), filter: filterOf(other) }]
          : [];
      });
    const filter = known.get(variable) ?? {
      table,
      variable,
      conditions: join.conditions.filter((it) => !it.hasLookup && usesJust(it, variable) && !readsZones(it)),
      partners: table.references.flatMap(partnersBy),
    };
    known.set(variable, filter);
    return filter;
  };
  return variables.map(filterOf);
}

/** Leaves out the partners that reject no row: a reference that is never null always finds some row. */
export function selectivePartners({ table, partners }: RowFilter): Partner[] {
  const isSelective = ({ columns, filter }: Partner) =>
    filter.conditions.length > 0 ||
    table.columns.some(({ id, type }) => type.nullable && columns.includes(id)) ||
    selectivePartners(filter).length > 0;
  return partners.filter(isSelective);
}

/** A join that has a result exactly when the row bound to the filter's variable passes. It has no atom for that row. */
export function testOf(root: RowFilter): Join {
  const filters = new Set([root]);
  const conditions: Scalar[] = [];
  for (const filter of filters) {
    conditions.push(...filter.conditions);
    for (const { columns, filter: partner } of selectivePartners(filter)) {
      const key = partner.table.key.map((i) => columnOf(partner.variable, partner.table.columns[i].id));
      conditions.push(...columns.map((id, i) => same(columnOf(filter.variable, id), key[i])));
      filters.add(partner);
    }
  }
  filters.delete(root);
  return { atoms: Array.from(filters, ({ variable }) => ({ kind: 'scan', variable })), conditions };
}

/** True only if every row that passes `wanted` passes one of `held`. False means that this could not be shown. */
export function covers(held: readonly RowFilter[], wanted: RowFilter, paired?: Map<RowFilter, RowFilter>): boolean {
  const vocabulary = new Vocabulary([], byTableId);
  const alternatives = held
    .filter((filter) => coversPartners(filter, wanted, paired ?? new Map()))
    .map(({ variable, conditions }) => {
      const translate = vocabulary.former(new Map([[variable, wanted.variable]]));
      const restated = conditions.map((condition) => translate(condition) ?? FALSE);
      return combine(restated, and, TRUE);
    });
  const premises = wanted.conditions.map(vocabulary.own);
  // The search is bounded, so it may prove one alternative where it gives up on all of them together.
  return [combine(alternatives, or, FALSE), ...alternatives].some((goal) => implies(premises, goal));
}

/**
 * Whether each partner that `held` asks for covers the one that `wanted` has by the same reference. Where two references
 * of `held` lead to one row, those of `wanted` must too, so `paired` records which partner was matched with which.
 */
function coversPartners(held: RowFilter, wanted: RowFilter, paired: Map<RowFilter, RowFilter>): boolean {
  return selectivePartners(held).every(({ columns, filter }) =>
    wanted.partners.some((ours) => {
      if (`${columns}` !== `${ours.columns}` || filter.table.id !== ours.filter.table.id) return false;
      if (paired.has(filter)) return paired.get(filter) === ours.filter;
      return covers([filter], ours.filter, paired) && paired.set(filter, ours.filter);
    }),
  );
}

export function isNeverUpdated({ source }: TableSchema): boolean {
  return source?.options.only?.includes('update') === false;
}

/**
 * Whether the row that `child` refers to is in `parent` before it, stays as it is, and leaves after it. Where references
 * go round in a circle, no order of a transaction's changes can promise that.
 */
function outlives(parent: TableSchema, child: TableSchema, tables: TablesByName): boolean {
  const locations = [parent, child].map(({ source }) => source && locationOf(source, (...parts) => parts.join('/')));
  return (
    isNeverUpdated(parent) &&
    locations[0] === locations[1] &&
    !ancestorsOf(parent, tables).has(child.name) &&
    parent.id !== child.id
  );
}

/** A number to sort tables by. It is greater for a table than for those that it refers to, unless they refer back to it. */
export function depthOf(table: TableSchema, tables: TablesByName): number {
  return ancestorsOf(table, tables).add(table.name).size - 1;
}

function ancestorsOf(table: TableSchema, tables: TablesByName): Set<string> {
  const names = new Set(table.references.map((reference) => reference.table));
  for (const name of names) for (const reference of tables.get(name)?.references ?? []) names.add(reference.table);
  return names;
}
