// Names the stored parts of plans, and their columns, in the script's words. A part is called after the view, `let` or
// field whose value it holds, or else after what it reads and does, as in `orders_by_customer`. A column is called
// after its field, or else after the expression that it holds, as in `sum_total`.

import { CLOCK, type ViewSchema } from '../../core/typed/schema.ts';
import { showName } from '../../core/typed/type.ts';
import { Captions, WRITTEN } from '../../plan/algebra/captions.ts';
import { readByBlocks } from '../../plan/algebra/dependencies.ts';
import {
  computedBy,
  type DerivedNode,
  groupCount,
  type Measure,
  type Node,
  type WindowMeasure,
} from '../../plan/algebra/node.ts';
import { relationOf, type Scalar, TRUE } from '../../plan/algebra/scalar.ts';
import { ATOM, answerPlace, MEASURES, type Naming, Notation, sourceOfColumn, unusedName } from '../../plan/notation.ts';
import type { Plan } from '../../plan/plan.ts';
import type { Plans } from '../plans.ts';

const LONGEST_NAME = 40;

/** The nodes that one plan made. */
interface Family {
  readonly title: string;
  readonly nodes: readonly DerivedNode[];
  /** What the plan's result calls them, which goes before what a `let` inside it does. */
  readonly captions: Captions;
  names?: Map<Node, string>;
}

const isWord = (name: string) => showName(name) === name;

export class Names implements Naming {
  private readonly families = new Map<ViewSchema | undefined, Family>();
  private readonly columnsOf = new Map<Node, string[]>();
  private readonly bare = new Notation(this, true);

  /** The names are those for a reader of `plan`, which is that of `view` or else of a query. */
  constructor(
    private readonly plans: Plans,
    private readonly plan: Plan,
    private readonly view?: ViewSchema,
  ) {}

  /** A part of another view goes by that view's name. */
  node(node: Node): string {
    if (node.kind === 'table') return showName(node.table.name);
    const family = this.familyOf(node);
    family.names ??= this.nodeNames(family);
    const name = family.names.get(node) ?? family.title;
    const isForeign = (this.plans.ownerOf(node) ?? this.view) !== this.view;
    return isForeign && name !== family.title ? `${showName(family.title)}.${showName(name)}` : showName(name);
  }

  columns(node: Node): string[] {
    if (node.kind === 'reached') return this.columns(node.expansion);
    let names = this.columnsOf.get(node);
    if (!names) {
      names =
        node.kind === 'table'
          ? Object.assign([], Object.fromEntries(node.table.columns.map(({ id, name }) => [id, name])))
          : this.columnNames(node);
      this.columnsOf.set(node, names as string[]);
    }
    return names as string[];
  }

  private familyOf(node: Node): Family {
    const view = this.plans.ownerOf(node) ?? this.view;
    let family = this.families.get(view);
    if (!family) {
      const plan = view && view !== this.view ? this.plans.ofView(view) : this.plan;
      const [title, nodes, captions] = [view?.name ?? 'result', this.plans.ownNodes(plan, view), new Captions()];
      const own = new Set<Node>(nodes);
      captions.name(plan.form, title, own);
      captions.nameFields(plan.form, plan.type, own);
      // A computed column takes the name of one above that repeats it.
      for (const above of nodes.toReversed()) {
        for (const [index, name] of captions.of(above).columns.entries()) {
          const source = name && sourceOfColumn(above, index);
          const below = source && relationOf(source.args[0]);
          if (name && source && below && !sourceOfColumn(below, source.index)) captions.name(source, name, own);
        }
      }
      family = { title, nodes, captions };
      this.families.set(view, family);
    }
    return family;
  }

  private nodeNames({ title, nodes, captions }: Family): Map<Node, string> {
    const written = (node: Node) => captions.of(node).name ?? WRITTEN.of(node).name;
    const subjects = new Map<Node, string>();
    const subjectOf = (input: Node) =>
      subjects.get(input) ?? (input.kind === 'table' ? input.table.name : (this.plans.ownerOf(input)?.name ?? title));
    const described = (node: DerivedNode): string => {
      const subject = subjects.get(node);
      const keys = this.columns(node).slice(0, groupCount(node)).filter(isWord).slice(0, 3);
      const by = keys.length > 0 ? `_by_${keys.join('_and_')}` : '';
      switch (node.kind) {
        case 'aggregate':
          return `${subject}${by || (node.keyCount > 0 ? '_groups' : '_overall')}`;
        case 'top':
          return `top_${subject}${by}`;
        case 'window':
          return `ordered_${subject}${by}`;
        case 'range':
          return `${subject}_ranges`;
        case 'expand':
          return `${subject}_expanded`;
        case 'reached':
          return `${written(node.expansion) ?? subject}_so_far`;
        case 'bag':
        case 'feed':
          return `${subject}_rows`;
      }
    };
    const own = new Set<Node>(nodes);
    const reserved = nodes.flatMap(({ blocks }) =>
      readByBlocks(blocks)
        .filter((input) => !own.has(input))
        .map(subjectOf),
    );
    const choices = nodes.map((node) => {
      const [input] = readByBlocks(node.blocks).filter(({ kind }) => kind !== 'reached');
      subjects.set(node, input ? subjectOf(input) : title);
      const name = written(node);
      if (name) subjects.set(node, name);
      if (name && captions.of(node).name && !reserved.includes(name)) return [name];
      const description = described(node);
      const column = this.columns(node).slice(groupCount(node)).find(isWord);
      return [...(name ? [name] : []), description, ...(column ? [`${description}_for_${column}`] : [])];
    });
    const names = distinct(choices, reserved);
    return new Map(nodes.map((node, i) => [node, names[i]]));
  }

  private columnNames(node: DerivedNode): string[] {
    const { columns } = this.familyOf(node).captions.of(node);
    const written = node.columns.map((_, index) => columns[index] ?? WRITTEN.of(node).columns[index]);
    return distinct(
      written.map((name, index) => {
        if (name === undefined) return this.descriptions(node, index);
        return written.indexOf(name) === written.lastIndexOf(name) ? [name] : [name, ...this.descriptions(node, index)];
      }),
    );
  }

  /** The names that say what a column holds, the shortest first. */
  private descriptions(node: DerivedNode, index: number): string[] {
    const source = sourceOfColumn(node, index);
    if (source) {
      const [row] = source.args;
      const name = this.columns(relationOf(row) as Node)[source.index];
      return row.op === 'variable' && isWord(name) ? [name, `${row.variable.name}_${name}`] : [name];
    }
    if (node.kind === 'range') {
      const outerParts = node.blocks[0].outputs.length - 1 - node.keyTypes.length;
      return [this.bare.rangeResults(node)[answerPlace(node, index) - outerParts] ?? 'answer'];
    }
    const outputs = node.blocks[0]?.outputs;
    // The outputs of a recursion read its own columns, whose names are not known yet.
    if (node.kind === 'expand' || !outputs) return ['element'];
    const measure = computedBy(node).find(({ results }) => results.includes(index));
    // An aggregate of the clock's one row only holds a part of the time.
    const relation = node.blocks[0].atoms[0]?.variable.relation;
    const isOfClock = relation?.kind === 'table' && relation.table.id === CLOCK.id && measure?.kind === 'first';
    if (measure && measure.kind !== 'own' && !isOfClock) return this.measureNames(measure, index, outputs);
    const output = outputs[measure?.inputs[0] ?? index];
    return [output.op === 'constant' && node.blocks.length > 1 ? 'branch' : shortened(this.bare.scalar(output))];
  }

  private measureNames(measure: Measure | WindowMeasure, index: number, outputs: readonly Scalar[]): string[] {
    const { kind, inputs, results, filter, descending } = measure;
    const place = kind === 'first' ? results.indexOf(index) : inputs.length - 1;
    const word = kind === 'first' && place === 0 ? (descending[0] ? 'max' : 'min') : MEASURES[kind][0];
    const input = inputs[place] === undefined ? '' : this.bare.scalar(outputs[inputs[place]], ATOM);
    const name = input === '' ? word : isWord(input) ? `${word}_${input}` : shortened(`${word} ${input}`);
    if (filter === null || outputs[filter] === TRUE) return [name];
    return [shortened(`${name} where ${this.bare.scalar(outputs[filter])}`)];
  }
}

function shortened(text: string): string {
  const plain = text.replaceAll('`', '');
  return plain.length > LONGEST_NAME ? `${plain.slice(0, LONGEST_NAME).toWellFormed().trimEnd()}…` : plain;
}

/** Gives each its first choice that is not `reserved`, and that no other wants as much. One without another choice keeps its own. */
function distinct(choices: readonly (readonly string[])[], reserved: readonly string[] = []): string[] {
  let left = choices;
  for (let hasMoved = true; hasMoved; ) {
    const counts = new Map(reserved.map((name) => [name, 1]));
    for (const [name] of left) counts.set(name, (counts.get(name) ?? 0) + 1);
    const next = left.map((own) => (own.length > 1 && counts.get(own[0]) !== 1 ? own.slice(1) : own));
    hasMoved = next.some((own, i) => own !== left[i]);
    left = next;
  }
  const taken = new Set(reserved);
  return left.map(([name]) => unusedName(name, taken));
}
