import type { TableSchema } from '../../core/typed/schema.ts';
import { type NormalForm, partsOf } from '../algebra/form.ts';
import { type Block, type DerivedNode, type Node, scalarsOf } from '../algebra/node.ts';
import { relationOf, subterms, TRUE } from '../algebra/scalar.ts';
import { everyRow, filtersIn, type RowFilter, readsZones, type TablesByName, tableOf } from './filters.ts';

/** Some columns of some rows of a remote table. */
export interface Selection {
  readonly table: TableSchema;
  /** It has the rows that pass any of these. */
  readonly filters: readonly RowFilter[];
  /** Their ids, ascending. */
  readonly columns: readonly number[];
}

export function wholeTable(table: TableSchema): Selection {
  return { table, filters: [everyRow(table)], columns: ascending(table.columns.map(({ id }) => id)) };
}

/** What the blocks, and the result of their plan, read of each remote table. */
export function selectionsOf(blocks: readonly Block[], tables: TablesByName, result: NormalForm = TRUE): Selection[] {
  const { branches, scalars } = partsOf(result);
  const terms = [...subterms([...scalars, ...blocks.flatMap(scalarsOf)])];
  const filters = [...branches, ...blocks].flatMap((it) => filtersIn(it, tables)).filter(({ table }) => table.remote);
  return merged(filters.map((filter) => ({ table: filter.table, filters: [filter], columns: [] }))).map((selection) => {
    const isOwn = (node: Node | null) => node?.kind === 'table' && node.table.id === selection.table.id;
    const ids = terms.flatMap((term) => (term.op === 'column' && isOwn(relationOf(term.args[0])) ? [term.index] : []));
    return { ...selection, columns: ascending(ids) };
  });
}

/** Gives one selection for each table, with all that the given ones have of it. */
export function merged(selections: readonly Selection[]): Selection[] {
  return Array.from(new Set(selections.map(({ table }) => table.id)), (id) => {
    const own = selections.filter(({ table }) => table.id === id);
    const columns = ascending(own.flatMap((it) => it.columns));
    return { table: own[0].table, filters: own.flatMap(({ filters }) => filters), columns };
  });
}

export function ascending(ids: readonly number[]): number[] {
  return [...new Set(ids)].sort((a, b) => a - b);
}

/**
 * The root of a view is a remote table that has all other tables as partners, directly or not, in each block that reads
 * any. A change to another table then meets none of its rows, so each of them is needed only when it comes or goes.
 */
export function rootOf(nodes: readonly DerivedNode[], tables: TablesByName): TableSchema | null {
  const readsOutside = ({ atoms }: Block) =>
    atoms.some(({ variable: { relation } }) => relation && !nodes.includes(relation as DerivedNode));
  const roots = nodes.flatMap(({ blocks }) =>
    blocks.some(readsOutside) ? blocks.map((it) => rootIn(it, tables)) : [],
  );
  const [root] = roots;
  return root?.remote && roots.every((other) => other?.id === root.id) ? root : null;
}

function rootIn(block: Block, tables: TablesByName): TableSchema | undefined {
  const scans = block.atoms.filter(({ kind }) => kind === 'scan');
  if (scalarsOf(block).some(({ hasLookup }) => hasLookup) || !scans.every(({ variable }) => tableOf(variable))) return;
  if (scalarsOf(block).some(readsZones)) return;
  return filtersIn(block, tables).find((filter) => {
    const reached = new Set([filter]);
    for (const { partners } of reached) for (const partner of partners) reached.add(partner.filter);
    return reached.size === scans.length;
  })?.table;
}
