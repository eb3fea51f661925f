// Which stored columns a value is computed from, found by evaluating the core on flows in place of values.
// Conditions that only choose rows, and keys that only order them, are not followed.
import type { Call, Expand, Expr, Fold, Scan } from '../typed/expr.ts';
import type { TableSchema, ViewSchema } from '../typed/schema.ts';
import { descendants } from '../typed/traverse.ts';
import { isCollection, type Type } from '../typed/type.ts';
import { compare } from '../values/value.ts';

export interface ColumnSource {
  readonly kind: 'table' | 'view';
  readonly name: string;
  readonly column: string;
}

/** A node stands for all the sources that its inputs lead to. The accumulator of a fold makes cycles. */
interface FlowNode {
  readonly source?: ColumnSource;
  /** How it combines its inputs, unless it only passes on, adds or subtracts them. Conditions and folds are choices. */
  readonly role?: 'sum' | 'function' | 'choice';
  readonly inputs: FlowNode[];
}

/** What reaches a value: `node` reaches all of it, and each of `parts` one field, or a collection's elements. */
interface Flow {
  readonly node: FlowNode;
  readonly parts?: readonly Flow[];
}

const NOWHERE: FlowNode = { inputs: [] };
const CONSTANT: Flow = { node: NOWHERE };

export interface ColumnOrigin {
  readonly column: string;
  /** They are sorted by kind, name and column. */
  readonly sources: ColumnSource[];
}

/** For each column of `expr`, the columns that it comes from, of tables and of every view in between. */
export function columnOrigins(expr: Expr): ColumnOrigin[] {
  return new Analysis(true).origins(expr);
}

/**
 * For each column of `expr`, the columns whose values a `sum` adds up on the way to it, as they are. With `isSummed`, the
 * rows of `expr` are themselves added up.
 */
export function summedOrigins(expr: Expr, isSummed: boolean): ColumnSource[][] {
  return new Analysis(true).columns(expr).map(([, start]) => {
    const [above, under] = [new Set(isSummed ? [] : [start]), new Set(isSummed ? [start] : [])];
    for (const { role, inputs } of above)
      if (role !== 'choice') for (const input of inputs) (role === 'sum' ? under : above).add(input);
    for (const { role, inputs } of under) if (!role || role === 'sum') for (const input of inputs) under.add(input);
    return [...under].flatMap(({ source }) => source ?? []);
  });
}

/** For each column of each view, the columns of tables that it comes from. The views share the work. */
export function viewOrigins(views: Iterable<ViewSchema>): Map<ViewSchema, ColumnOrigin[]> {
  const analysis = new Analysis(false);
  return new Map(Array.from(views, (view) => [view, analysis.origins(view.definition)]));
}

class Analysis {
  private readonly flows = new Map<Expr, Flow>();
  private readonly tables = new Map<number, Flow>();
  private readonly views = new Map<ViewSchema, Flow>();
  private readonly wholes = new Map<Flow, FlowNode>();
  private readonly resolved = new Map<FlowNode, ColumnSource[]>();

  constructor(private readonly listsViews: boolean) {}

  origins(expr: Expr): ColumnOrigin[] {
    return this.columns(expr).map(([column, node]) => ({ column, sources: this.sourcesOf(node) }));
  }

  columns(expr: Expr): [name: string, node: FlowNode][] {
    this.enterViews(expr);
    return columnsOf(this.flowOf(expr), expr.type).map(([column, flow]) => [column, this.whole(flow)]);
  }

  /** Analyses the views under `expr` from the lowest up, so that a long chain of them does not recurse. */
  private enterViews(expr: Expr): void {
    const unseen = (reader: Expr) =>
      [...descendants(reader)].flatMap((it) => (it.kind === 'view' && !this.views.has(it.view) ? [it.view] : []));
    const waiting = unseen(expr);
    for (let view = waiting.pop(); view; view = waiting.pop()) {
      if (this.views.has(view)) continue;
      const below = unseen(view.definition);
      if (below.length > 0) waiting.push(view, ...below);
      else this.views.set(view, this.viewFlow(view));
    }
  }

  private viewFlow({ name, definition }: ViewSchema): Flow {
    const flow = this.flowOf(definition);
    if (!this.listsViews) return flow;
    const { type } = definition;
    const columns = columnsOf(flow, type).map(([column, it]) => fed(it, sourceNode('view', name, column)));
    const row = rowTypeOf(type).kind === 'struct' ? madeOf(...columns) : columns[0];
    return isCollection(type) ? madeOf(row) : row;
  }

  private tableRow({ id, name, columns }: TableSchema): Flow {
    const row = this.tables.get(id) ?? madeOf(...columns.map((it) => ({ node: sourceNode('table', name, it.name) })));
    this.tables.set(id, row);
    return row;
  }

  private flowOf(expr: Expr): Flow {
    const flow = this.flows.get(expr) ?? this.evaluate(expr);
    this.flows.set(expr, flow);
    return flow;
  }

  private evaluate(expr: Expr): Flow {
    switch (expr.kind) {
      case 'constant':
      case 'system':
      case 'variable':
        return CONSTANT;
      case 'table':
        return madeOf(expr.numbered ? madeOf(CONSTANT, this.tableRow(expr.table)) : this.tableRow(expr.table));
      case 'view':
        return this.views.get(expr.view) as Flow;
      case 'trace':
        return madeOf(...expr.tables.map((table) => madeOf(this.tableRow(table))));
      case 'if':
        return fed(
          merged([this.flowOf(expr.whenTrue), this.flowOf(expr.whenFalse)]),
          this.reads([expr.condition], 'choice'),
        );
      case 'struct':
        return madeOf(...expr.fields.map((field) => this.flowOf(field)));
      case 'field':
        return partOf(this.flowOf(expr.of), expr.index);
      case 'list':
        return madeOf(merged(expr.items.map((item) => this.flowOf(item))));
      case 'widen':
        return this.flowOf(expr.of);
      case 'call':
        return this.call(expr);
      case 'fold':
        return fed(this.loop(expr), this.reads(testsOfAny(expr), 'choice'));
      case 'scan':
        return madeOf(this.loop(expr));
      case 'expand':
        return madeOf(this.reached(expr));
      case 'comprehension':
        for (const it of expr.qualifiers) {
          if (it.kind === 'generator') this.flows.set(it.variable, partOf(this.flowOf(it.source)));
        }
        return madeOf(this.flowOf(expr.head));
    }
  }

  private call({ primitive, args }: Call): Flow {
    const flows = args.map((arg) => this.flowOf(arg));
    const element = partOf(flows[0] ?? CONSTANT);
    switch (primitive) {
      case 'append':
      case 'appendBags':
      case 'coalesce':
      case 'lesser':
      case 'greater':
        return merged(flows);
      case 'distinct':
      case 'reverse':
      case 'orNull':
      case 'difference':
        return flows[0];
      case 'take':
      case 'skip':
        return flows[1];
      case 'head':
        return element;
      case 'valuesAround':
        return madeOf(element, element);
      case 'windows':
        return madeOf(madeOf(element, flows[0], flows[0], flows[0]));
      case 'zip':
        return madeOf(madeOf(element, partOf(flows[1])));
      case 'group':
        return madeOf(madeOf(partOf(element, 0), madeOf(partOf(element, 1))));
      case 'orderBy':
        return madeOf(partOf(element, partTypes(rowTypeOf(args[0].type)).length - 1));
      case 'isNull':
        // Whether a record is there does not depend on its fields.
        return { node: flows[0].node };
      default:
        return { node: this.reads(args, roleOf(primitive)) };
    }
  }

  /** The accumulator's nodes are linked to what feeds them afterwards, so that the step is evaluated once. */
  private loop({ source, element, accumulator, step, seed }: Fold | Scan): Flow {
    const open = openFlow(accumulator.type);
    this.flows.set(element, partOf(this.flowOf(source)));
    this.flows.set(accumulator, open);
    link(open, this.flowOf(seed));
    link(open, this.flowOf(step));
    return open;
  }

  private reached({ seeds, element, step }: Expand): Flow {
    const open = openFlow(element.type);
    this.flows.set(element, open);
    for (const values of [seeds, step]) link(open, partOf(this.flowOf(values)));
    return open;
  }

  private reads(exprs: readonly Expr[], role: FlowNode['role']): FlowNode {
    const node = joined(exprs.map((expr) => this.whole(this.flowOf(expr))));
    return role && node !== NOWHERE ? { role, inputs: [node] } : node;
  }

  private whole(flow: Flow): FlowNode {
    if (!flow.parts) return flow.node;
    const node = this.wholes.get(flow) ?? joined([flow.node, ...flow.parts.map((part) => this.whole(part))]);
    this.wholes.set(flow, node);
    return node;
  }

  private sourcesOf(start: FlowNode): ColumnSource[] {
    const found = new Set<ColumnSource>();
    const reached = new Set([start]);
    for (const node of reached) {
      const known = this.resolved.get(node);
      for (const source of known ?? (node.source ? [node.source] : [])) found.add(source);
      if (!known) for (const input of node.inputs) reached.add(input);
    }
    const sources = [...found].sort((a, b) => compare([a.kind, a.name, a.column], [b.kind, b.name, b.column]));
    this.resolved.set(start, sources);
    return [...sources];
  }
}

function roleOf(primitive: Call['primitive']): FlowNode['role'] {
  if (/^sum(Exact|Decimal|Float)$/.test(primitive)) return 'sum';
  return /^(add|subtract|negate)(Exact|Decimal|Float)$/.test(primitive) ? undefined : 'function';
}

/** `any`, and so `member` and `all`, asks whether a comprehension has a result: its conditions make the value. */
function testsOfAny({ source, step }: Fold): Expr[] {
  const isAny =
    step.kind === 'call' && step.primitive === 'or' && step.args.some((it) => it.kind === 'constant' && it.value);
  if (!isAny || source.kind !== 'comprehension') return [];
  return source.qualifiers.flatMap((it) => (it.kind === 'filter' ? [it.condition] : []));
}

function rowTypeOf(type: Type): Type {
  return isCollection(type) ? type.element : type;
}

function columnsOf(flow: Flow, type: Type): [name: string, flow: Flow][] {
  const [row, rowType] = [isCollection(type) ? partOf(flow) : flow, rowTypeOf(type)];
  if (rowType.kind !== 'struct') return [['value', row]];
  return rowType.fields.map((_, i) => [rowType.names?.[i] ?? `column${i + 1}`, partOf(row, i)]);
}

function joined(nodes: readonly FlowNode[]): FlowNode {
  const inputs = [...new Set(nodes)].filter((node) => node !== NOWHERE);
  return inputs.length > 1 ? { inputs } : (inputs[0] ?? NOWHERE);
}

function madeOf(...parts: Flow[]): Flow {
  return { node: NOWHERE, parts };
}

/** The flow, with `node` reaching all of its value too. */
function fed(flow: Flow, node: FlowNode): Flow {
  return node === NOWHERE ? flow : { ...flow, node: joined([flow.node, node]) };
}

function partOf({ node, parts }: Flow, index = 0): Flow {
  return fed(parts?.[index] ?? CONSTANT, node);
}

/** The flow of a value that may be any of these, which have one type. */
function merged(given: readonly Flow[]): Flow {
  const flows = [...new Set(given)].filter((flow) => flow !== CONSTANT);
  if (flows.length <= 1) return flows[0] ?? CONSTANT;
  const parts = flows.find((flow) => flow.parts?.length)?.parts;
  return {
    node: joined(flows.map(({ node }) => node)),
    parts: parts?.map((_, i) => merged(flows.map((flow) => flow.parts?.[i] ?? CONSTANT))),
  };
}

/** A new node for every part of a value, at any depth. */
function openFlow(type: Type): Flow {
  return { node: { role: 'choice', inputs: [] }, parts: partTypes(type).map(openFlow) };
}

function link(open: Flow, { node, parts }: Flow): void {
  open.node.inputs.push(node);
  for (const [i, part] of (open.parts ?? []).entries()) if (parts?.[i]) link(part, parts[i]);
}

function partTypes(type: Type): readonly Type[] {
  return type.kind === 'struct' ? type.fields : isCollection(type) ? [type.element] : [];
}

function sourceNode(kind: ColumnSource['kind'], name: string, column: string): FlowNode {
  return { source: { kind, name, column }, inputs: [] };
}
