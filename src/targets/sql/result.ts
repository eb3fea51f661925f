import {
  BOOL,
  type CollectionType,
  isCollection,
  list,
  nullable,
  resultRowType,
  type Type,
  tuple,
} from '../../core/typed/type.ts';
import {
  asCollection,
  asStruct,
  type Branch,
  type NormalForm,
  presenceOf,
  withAlignedOrder,
} from '../../plan/algebra/form.ts';
import { constant, FALSE, type Scalar, TRUE } from '../../plan/algebra/scalar.ts';
import type { Plan } from '../../plan/plan.ts';
import { wholeInput } from './deltas.ts';
import type { SortKey, Typed } from './dialect.ts';
import { JoinClauses } from './join.ts';
import type { Layout, StoredNode } from './layout.ts';
import { changesOf } from './operators/index.ts';
import type { Relation, Source } from './relation.ts';
import type { RelationReader } from './storage.ts';
import { parenthesised, select, unionAll, withParts } from './text.ts';

const ONCE = { atoms: [], conditions: [], order: [], strictOrder: true };

/** The columns of a view or a query: an element's fields, or the element itself. */
export function columnsOf(type: Type): { name: string; type: Type }[] {
  const element = resultRowType(type);
  if (element.kind !== 'struct' || element.fields.length === 0) return [{ name: 'value', type: element }];
  return element.fields.map((field, i) => ({
    name: element.names?.[i] ?? `column${i + 1}`,
    type: nullable(field, field.nullable || element.nullable),
  }));
}

/** A query with a row for each element of a plan's value, in order if it is a list. Any other value is one row. */
export function resultOf(
  layout: Layout,
  { form, type }: Pick<Plan, 'form' | 'type'>,
  reading: RelationReader,
  owner: string,
): string {
  const top = new JoinClauses(layout, ONCE, (node) => reading.exact(layout.of(node).relation, true));
  const columns = columnsOf(type);
  const names = layout.columnNames(
    columns.map(({ name }) => name),
    owner,
  );
  const element = resultRowType(type);
  const isSpread = element.kind === 'struct' && element.fields.length > 0;
  const writer = new ResultWriter(layout);
  const { from, parts, keys } = writer.rows(
    isCollection(type) ? branchesOf(form, type) : [{ ...ONCE, head: form }],
    (branch) => top.beside(branch),
    (join, head) =>
      (isSpread ? asStruct(head, element).fields : [head]).map((part, i) => writer.value(join, part, columns[i].type)),
  );
  return select({
    items: names.map((name, i) => `${parts[i].sql} as ${name}`),
    from: [from],
    orderBy: keys.map((key) => layout.dialect.ordered(key)),
  });
}

/** There is always at least one branch, since even a query without rows must give the types of its columns. */
function branchesOf(form: NormalForm, type: CollectionType): readonly Branch[] {
  const { branches } = asCollection(form, type);
  if (branches.length === 0) return [{ ...ONCE, conditions: [FALSE], head: constant(null, type.element) }];
  return type.kind === 'list' ? withAlignedOrder(branches) : branches.map((branch) => ({ ...branch, order: [] }));
}

type PartsOf = (join: JoinClauses, head: NormalForm) => Typed[];

/** Puts values together from their forms. A collection inside an element is a subquery on that element's row. */
class ResultWriter {
  private subqueries = 0;

  constructor(private readonly layout: Layout) {}

  /** A `from` item with a row for each copy of each element, and its columns for their parts and their order. */
  rows(branches: readonly Branch[], joinOf: (branch: Branch) => JoinClauses, partsOf: PartsOf) {
    const { dialect } = this.layout;
    const alias = `elements${++this.subqueries}`;
    const written = branches.map((branch) => {
      const join = joinOf(branch);
      const parts = partsOf(join, branch.head);
      const keys = branch.order.flatMap(({ value, type, descending }) =>
        this.leaves(join, value, type).map((leaf): SortKey => ({ ...leaf, descending })),
      );
      const items = [
        ...parts.map(({ sql }, i) => `${sql} as part${i + 1}`),
        ...keys.map(({ sql }, i) => `${sql} as order${i + 1}`),
        `${join.weight === '1' ? '1' : dialect.copies(join.weight)} as copy_number`,
      ];
      return { parts, keys, query: select(join.clauses(items)) };
    });
    return {
      from: `${parenthesised(unionAll(written.map(({ query }) => query)))} as ${alias}`,
      parts: written[0].parts.map(({ type }, i) => ({ type, sql: `${alias}.part${i + 1}` })),
      keys: written[0].keys.map((key, i) => ({ ...key, type: nullable(key.type), sql: `${alias}.order${i + 1}` })),
    };
  }

  value(join: JoinClauses, form: NormalForm, type: Type): Typed {
    const { dialect } = this.layout;
    if (type.kind !== 'struct' && !isCollection(type))
      return { sql: join.expressions.stored(form as Scalar, type), type };
    const sql =
      type.kind === 'struct'
        ? dialect.record(
            asStruct(form, type).fields.map((field, i) => this.value(join, field, type.fields[i])),
            type.names,
          )
        : this.gathered(
            join,
            form,
            type,
            (inner, head) => [this.value(inner, head, type.element)],
            ([element], keys) => dialect.gathered(element, keys),
          );
    const present = type.nullable ? presenceOf(form) : TRUE;
    return { sql: present === TRUE ? sql : `case when ${join.expressions.condition(present)} then ${sql} end`, type };
  }

  private gathered(
    join: JoinClauses,
    form: NormalForm,
    type: CollectionType,
    partsOf: PartsOf,
    aggregate: (parts: Typed[], keys: SortKey[]) => string,
  ): string {
    const branches = branchesOf(form, type).map((branch) =>
      type.kind === 'list'
        ? branch
        : { ...branch, order: [{ value: branch.head, type: type.element, descending: false }] },
    );
    const { from, parts, keys } = this.rows(branches, (branch) => join.inside(branch), partsOf);
    return parenthesised(select({ items: [aggregate(parts, keys)], from: [from] }));
  }

  /** Values that compare, in turn, as the value does. Their number and types follow from its type. */
  private leaves(join: JoinClauses, form: NormalForm, type: Type): Typed[] {
    if (type.kind !== 'struct' && !isCollection(type)) return [this.value(join, form, type)];
    const present = type.nullable ? [this.value(join, presenceOf(form), BOOL)] : [];
    if (type.kind === 'struct') {
      const { fields } = asStruct(form, type);
      const typeOf = (field: Type) => nullable(field, type.nullable || field.nullable);
      return [...present, ...fields.flatMap((field, i) => this.leaves(join, field, typeOf(type.fields[i])))];
    }
    // Inside an array, engines differ on where null goes.
    const flagged = (leaf: Typed) => [{ sql: `(${leaf.sql} is not null)`, type: BOOL }, leaf];
    let element: Type = BOOL;
    const sql = this.gathered(
      join,
      form,
      type,
      (inner, head) => this.leaves(inner, head, type.element),
      (parts, keys) => {
        const fields = parts.flatMap((leaf) => (leaf.type.nullable ? flagged(leaf) : [leaf]));
        element = tuple(fields.map((field) => field.type));
        return this.comparable(fields, element, keys);
      },
    );
    return [...present, { sql, type: nullable(list(element)) }];
  }

  private comparable(fields: readonly Typed[], type: Type, keys: readonly SortKey[]): string {
    const { dialect } = this.layout;
    return dialect.comparable?.(fields, keys) ?? dialect.gathered({ sql: dialect.record(fields, null), type }, keys);
  }
}

/** One query for a plan's value. The nodes that are not stored become its named parts. */
export function queryOf(
  layout: Layout,
  plan: Plan,
  stored: RelationReader,
  isStored: (node: StoredNode) => boolean,
): string {
  const parts: [string, string][] = [];
  const computed = new Map<Relation, Source>();
  const nameOf = ({ name }: Relation) => layout.dialect.name(name, 'table');
  const reading: RelationReader = {
    contents: (relation, isNew) => computed.get(relation) ?? stored.contents(relation, isNew),
    exact: (relation, isNew) => computed.get(relation) ?? stored.exact(relation, isNew),
  };
  for (const node of layout.under(plan.form, undefined, isStored)) {
    const input = nameOf(node.input as Relation);
    parts.push([input, unionAll(wholeInput(layout, node, reading))]);
    for (const [relation, query] of changesOf(layout, node, input, reading, true)) {
      parts.push([nameOf(relation), query]);
      computed.set(relation, { sql: nameOf(relation), isWeighted: relation.kind === 'bag' });
    }
  }
  return withParts(parts, resultOf(layout, plan, reading, 'this query'));
}
