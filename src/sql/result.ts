import { type CollectionType, isCollection, nullable, type Type } from '../core/type.ts';
import { TRUE } from '../plan/algebra/scalar.ts';
import {
  asCollection,
  asStruct,
  type Branch,
  isScalar,
  presenceOf,
  type Shape,
  withAlignedOrder,
} from '../plan/algebra/shape.ts';
import type { Plan } from '../plan/plan.ts';
import type { SortKey, Typed } from './dialect.ts';
import { JoinClauses } from './join.ts';
import type { Layout } from './layout.ts';
import type { Reading } from './storage.ts';
import { parenthesised, select, unionAll } from './text.ts';

const NO_JOIN = { atoms: [], conditions: [] };

/** The columns of a view or a query: an element's fields, or the element itself. */
export function columnsOf(type: Type): { name: string; type: Type }[] {
  const element = isCollection(type) ? type.element : type;
  if (element.kind !== 'struct' || element.fields.length === 0) return [{ name: 'value', type: element }];
  return element.fields.map((field, i) => ({
    name: element.names?.[i] ?? `column${i + 1}`,
    type: nullable(field, field.nullable || element.nullable),
  }));
}

/** A query with a row for each element of a plan's value, in order if it is a list. Any other value is one row. */
export function resultOf(
  layout: Layout,
  { shape, type }: Pick<Plan, 'shape' | 'type'>,
  reading: Reading,
  owner: string,
): string {
  const top = new JoinClauses(layout, NO_JOIN, (node) => reading.exact(layout.of(node).relation, true));
  const columns = columnsOf(type);
  const names = layout.columnNames(
    columns.map(({ name }) => name),
    owner,
  );
  const element = isCollection(type) ? type.element : type;
  const isSpread = element.kind === 'struct' && element.fields.length > 0;
  const partsOf = (head: Shape) => (isSpread ? asStruct(head, element).fields : [head]);
  const branches = isCollection(type)
    ? asCollection(shape, type).branches
    : [{ ...NO_JOIN, head: shape, order: [], strictOrder: true }];
  const writer = new ResultWriter(layout);
  const { from, keys } = writer.rows(
    null,
    top,
    branches,
    type.kind === 'list' ? undefined : [],
    columns.map((column) => column.type),
    partsOf,
  );
  return select({
    items: names.map((name, i) => `part${i + 1} as ${name}`),
    from: [from],
    orderBy: keys.map((key) => layout.dialect.ordered(key)),
  });
}

/** Puts values together from their shapes. A collection inside an element is a subquery on that element's row. */
class ResultWriter {
  private depth = 0;

  constructor(private readonly layout: Layout) {}

  /**
   * A `from` item with a row for each copy of each element: its parts as `part1`, …, and the leaves of its order.
   * `order` replaces that of the branches.
   */
  rows(
    parent: JoinClauses | null,
    top: JoinClauses,
    branches: readonly Branch[],
    order: Branch['order'] | undefined,
    types: readonly Type[],
    partsOf: (head: Shape) => readonly Shape[],
  ): { from: string; alias: string; keys: SortKey[] } {
    const { dialect } = this.layout;
    const alias = `elements${++this.depth}`;
    let keys: SortKey[] = [];
    const queries = (order ? branches.map((branch) => ({ ...branch, order })) : withAlignedOrder(branches)).map(
      (branch) => {
        const join = parent ? parent.inside(branch) : top.beside(branch);
        const parts = partsOf(branch.head).map((part, i) => `${this.value(join, part, types[i]).sql} as part${i + 1}`);
        const leaves = branch.order.flatMap(({ value, type, descending }) =>
          this.leaves(join, value, type).map((leaf) => ({ ...leaf, descending })),
        );
        keys = leaves.map((leaf, i) => ({ ...leaf, sql: `${alias}.order${i + 1}` }));
        const copies = `${join.weight === '1' ? '1' : dialect.copies(join.weight)} as copy_number`;
        return select(join.clauses([...parts, ...leaves.map(({ sql }, i) => `${sql} as order${i + 1}`), copies]));
      },
    );
    const nothing = () =>
      select({ items: types.map((type, i) => `${top.expressions.nothing(type)} as part${i + 1}`), where: ['false'] });
    return { from: `${parenthesised(queries.length > 0 ? unionAll(queries) : nothing())} as ${alias}`, alias, keys };
  }

  private value(join: JoinClauses, shape: Shape, type: Type): Typed {
    const { dialect } = this.layout;
    if (type.kind !== 'struct' && !isCollection(type))
      return { sql: join.expressions.stored(shape as never, type), type };
    const sql =
      type.kind === 'struct'
        ? dialect.record(
            asStruct(shape, type).fields.map((field, i) => this.value(join, field, type.fields[i])),
            type.names,
          )
        : this.collection(join, shape, type);
    const present = type.nullable ? presenceOf(shape) : TRUE;
    return { sql: present === TRUE ? sql : `case when ${join.expressions.condition(present)} then ${sql} end`, type };
  }

  private collection(join: JoinClauses, shape: Shape, type: CollectionType): string {
    const { element } = type;
    const branches = asCollection(shape, type).branches.map((branch) =>
      type.kind === 'list' ? branch : { ...branch, order: [{ value: branch.head, type: element, descending: false }] },
    );
    const { from, alias, keys } = this.rows(join, join, branches, undefined, [element], (head) => [head]);
    return parenthesised(
      select({ items: [this.layout.dialect.gathered({ sql: `${alias}.part1`, type: element }, keys)], from: [from] }),
    );
  }

  /** Single values that compare, in turn, as the value does, but for the collections inside it. */
  private leaves(join: JoinClauses, shape: Shape, type: Type): Typed[] {
    if (isCollection(type)) return [];
    if (type.kind !== 'struct') return isScalar(shape) ? [this.value(join, shape, type)] : [];
    const { fields, present } = asStruct(shape, type);
    const own = type.nullable ? [this.value(join, present, present.type)] : [];
    return [
      ...own,
      ...fields.flatMap((field, i) =>
        this.leaves(join, field, nullable(type.fields[i], type.nullable || type.fields[i].nullable)),
      ),
    ];
  }
}
