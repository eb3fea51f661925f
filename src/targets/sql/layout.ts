import { createHash } from 'node:crypto';
import { CLOCK, type TableSchema } from '../../core/typed/schema.ts';
import { FLOAT, nullable, showName, type Type } from '../../core/typed/type.ts';
import { derivedUnder, readByBlocks, readByForm } from '../../plan/algebra/dependencies.ts';
import type { NormalForm } from '../../plan/algebra/form.ts';
import { nodeName } from '../../plan/algebra/name.ts';
import type { DerivedNode, Node } from '../../plan/algebra/node.ts';
import { groupCount, heldCount } from '../../plan/algebra/node.ts';
import { commonType, transposed } from '../../plan/algebra/outputs.ts';
import { isInLoop } from '../../plan/algebra/recursion.ts';
import { columnWords } from './column-words.ts';
import type { Dialect } from './dialect.ts';
import { refuseGathering } from './expressions/refusals.ts';
import { linear } from './linear.ts';
import { operatorOf } from './operators/index.ts';
import type { Column, Relation } from './relation.ts';
import { plainWord } from './text.ts';
import { untranslatable } from './untranslatable.ts';

/** The relations of one table or node. */
export interface StoredNode {
  readonly node: Node;
  /** It is the same for nodes that hold the same rows, in every process. */
  readonly identity: string;
  /** What a message calls the view or query that was the first to need it. */
  readonly owner: string;
  readonly reads: readonly StoredNode[];
  readonly relation: Relation;
  /** These are indexed by the node's column, or by the table's column id. */
  readonly columns: readonly Column[];
  /** The relation that takes the outputs of the node's blocks during one refresh. A table has none. */
  readonly input: Relation | null;
  /** The input rows that are kept so that a touched group can be computed again, if the node needs them. */
  readonly members: Relation | null;
}

/** Gives each table and node its relations. Nodes that hold the same rows share them. */
export class Layout {
  /** Each comes after those that it reads. */
  readonly all: StoredNode[] = [];
  private readonly byNode = new WeakMap<Node, StoredNode>();

  /** `nameFor` names the relation of a table, or of a node that `owner` is the first to need. */
  constructor(
    readonly dialect: Dialect,
    private readonly nameFor: (node: Node, identity: string, owner: string) => string,
    private readonly columnsFor = (table: TableSchema) => table.columns.map(({ name }) => name),
  ) {}

  /** The values that a recursion has reached are the rows of its own relation. */
  of(planned: Node, view?: string): StoredNode {
    if (planned.kind === 'reached') return this.of(planned.expansion, view);
    const known = this.byNode.get(planned);
    if (known) return known;
    const node = planned.kind === 'expand' ? linear(planned) : planned;
    if (node.kind === 'table' && node.table.id === CLOCK.id)
      throw untranslatable('`now` in a view', 'keep the time in a table of one row, and update that');
    const read = node.kind === 'table' ? [] : readByBlocks(node.blocks).filter(({ kind }) => kind !== 'reached');
    for (const input of read) refuseGathering(input, [node as DerivedNode]);
    refuseGathering(node, []);
    const reads = [...new Set(read.map((input) => this.of(input, view)))];
    const nameOf = (input: Node) => (input.kind === 'reached' ? input.kind : this.of(input).identity);
    const identity = node.kind === 'table' ? `table ${node.table.id}` : digest(nodeName(node, nameOf));
    let stored = this.all.find((other) => other.identity === identity);
    if (!stored) {
      const owner = view ?? 'query';
      const name = this.nameFor(node, identity, owner);
      const relations = node.kind === 'table' ? this.ofTable(node.table, name) : this.ofDerived(node, name, owner);
      stored = {
        node,
        identity,
        owner: view === undefined ? 'this query' : `view ${showName(view)}`,
        reads,
        ...relations,
      };
      this.all.push(stored);
    }
    this.byNode.set(planned, stored);
    return stored;
  }

  /** The derived nodes that a form reads at any depth, each after those that it reads, down to those for which `stop` holds. */
  under(form: NormalForm, view?: string, stop = (_: StoredNode) => false): StoredNode[] {
    const nodes = derivedUnder(readByForm(form), (node) => !isInLoop(node) && stop(this.of(node, view)));
    return [...new Set(nodes.filter((node) => !isInLoop(node)).map((node) => this.of(node, view)))];
  }

  /** Quotes the names, and refuses two that the engine could not tell apart. */
  columnNames(names: readonly string[], owner: string): string[] {
    const { dialect } = this;
    const seen = new Map<string, string>();
    for (const name of names) {
      const other = seen.get(dialect.folded(name));
      if (other !== undefined)
        throw untranslatable(
          `${owner}, with both ${showName(other)} and ${showName(name)},`,
          `${dialect.title} takes them for one name`,
        );
      seen.set(dialect.folded(name), name);
    }
    return names.map((name) => dialect.name(name, 'column'));
  }

  private ofTable(table: TableSchema, name: string) {
    const title = `table ${showName(table.name)}`;
    const given = this.columnsFor(table);
    if (given.some((column) => this.dialect.folded(column) === this.dialect.folded('weight')))
      throw untranslatable(`the column \`weight\` of ${title}`, 'its changes have a column of that name: rename it');
    const names = this.columnNames(given, title);
    const own = table.columns.map(({ type }, i) => ({ name: names[i], type }));
    const columns: Column[] = [];
    for (const [i, { id }] of table.columns.entries()) columns[id] = own[i];
    const key = table.key.length > 0 ? table.key.map((i) => own[i]) : null;
    const lookups = table.references.map((reference) => reference.columns.map((i) => own[i]));
    const relation: Relation = { kind: 'table', name, title, columns: own, key, lookups };
    return { relation, columns, input: null, members: null };
  }

  private ofDerived(node: DerivedNode, name: string, owner: string) {
    // The number keeps columns apart from one another, and from those that every relation has.
    const named = (label: string, i: number, type: Type): Column => ({
      name: this.dialect.name(`${plainWord(label)}_${i + 1}`, 'column'),
      // No table has a Decimal of no fixed scale, so one here carries a Float.
      type: type.kind === 'decimal' && type.scale === null ? nullable(FLOAT, type.nullable) : type,
    });
    const labels = columnWords(node);
    const columns = node.columns.map((type, i) => named(labels[i], i, type));
    const inputs = transposed(node.blocks.map((block) => block.outputs)).map((output, i) =>
      i < heldCount(node) ? columns[i] : named('input', i, commonType(output)),
    );
    const key = columns.slice(0, groupCount(node));
    const names = (suffix: string) => ({ name: name + suffix, title: `${name}${suffix}, for ${showName(owner)}` });
    const bag = (suffix: string, own: readonly Column[], lookups: Relation['lookups']): Relation => ({
      ...names(suffix),
      kind: 'bag',
      columns: own,
      key: own,
      lookups,
    });
    const { members, ...relation } = operatorOf(node).layOut(node, { columns, inputs, key });
    return {
      relation: { ...relation, ...names('') },
      columns,
      input: bag('_input', inputs, []),
      members: members ? bag('_members', members, [key]) : null,
    };
  }
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 24);
}
