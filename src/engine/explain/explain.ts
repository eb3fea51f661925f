import { rowCount } from '../../core/conversions/show.ts';
import type { Expr } from '../../core/typed/expr.ts';
import type { ViewSchema } from '../../core/typed/schema.ts';
import { showName, showType } from '../../core/typed/type.ts';
import { listed } from '../../language/checker/context/wording.ts';
import { nodesUnder, readByBlocks, readByForm } from '../../plan/algebra/dependencies.ts';
import {
  computedBy,
  type DerivedNode,
  groupCount,
  heldCount,
  type Node,
  type TopNode,
} from '../../plan/algebra/node.ts';
import { orderForLoad } from '../../plan/maintain/join-order.ts';
import { type Maintenance, planMaintenance } from '../../plan/maintain/maintenance.ts';
import { ENDLESS } from '../../plan/normalise/top.ts';
import { Notation } from '../../plan/notation.ts';
import { isUnstored, type Plan } from '../../plan/plan.ts';
import type { Adaptation } from '../adaptation.ts';
import type { Network } from '../network.ts';
import type { Plans } from '../plans.ts';
import { type Caveat, caveatsOf, operationsOn } from './costs.ts';
import { Names } from './names.ts';
import { describeSteps, describeTrigger } from './steps.ts';
import { costOfChange, namesReadBy, showBytes } from './summary.ts';

const WIDTH = 110;

/** What there is to tell about the plan of a view or a query. */
export class Explanation {
  private readonly view: ViewSchema | undefined;
  private readonly plan: Plan;
  private readonly nodes: Map<DerivedNode, Maintenance>;
  private readonly names: Names;
  private readonly notation: Notation;

  /** Without `sizeOf`, the text gives no size for a view. */
  constructor(
    private readonly expr: Expr,
    private readonly plans: Plans,
    private readonly network: Network,
    private readonly adaptation?: Adaptation,
    private readonly sizeOf?: (view: ViewSchema) => number,
  ) {
    this.view = expr.kind === 'view' ? expr.view : undefined;
    this.plan = plans.ofQuery(expr);
    this.names = new Names(plans, this.plan, this.view);
    this.notation = new Notation(this.names);
    const maintenanceOf = (node: DerivedNode) => {
      const instance = network.instanceOf(node);
      // An instance that is shared with another view has that view's variables, so this node is planned again.
      const planned = () => planMaintenance(node, network, !this.view);
      if (instance?.node !== node) return planned();
      const { maintenance } = instance;
      return maintenance.loads.length > 0 ? maintenance : { ...maintenance, loads: planned().loads };
    };
    this.nodes = new Map(plans.ownNodes(this.plan, this.view).map((node) => [node, maintenanceOf(node)]));
  }

  get incremental(): boolean {
    return !this.caveats().some((caveat) => caveat.wholeTable);
  }

  get bytes(): number {
    const instances = new Set([...this.nodes.keys()].flatMap((node) => this.network.instanceOf(node) ?? []));
    return [...instances].reduce((sum, instance) => sum + instance.bytes(), 0);
  }

  text(): string {
    const { view, plan, adaptation } = this;
    const caveats = this.caveats();
    const sections = [
      this.summary(caveats),
      section('Costs beyond the change', [...new Set(caveats.map((caveat) => this.caveat(caveat)))]),
      section(
        view ? 'Stored' : 'Computed first',
        [...this.nodes].flatMap(([node, maintenance]) => this.stored(node, maintenance)),
      ),
      section('Not stored', view && isUnstored(plan) ? [this.unstored()] : []),
      section('Result', this.result()),
      ...this.changes(),
      ...[...this.nodes].map(([node, maintenance]) => this.searches(node, maintenance)),
      section('Rules', this.rules()),
      view && adaptation ? adaptationSection(view.name, adaptation) : [],
    ];
    return sections
      .filter((lines) => lines.length > 0)
      .map((lines) => lines.flatMap(wrapped).join('\n'))
      .join('\n\n');
  }

  private nameOf(node: Node): string {
    return this.names.node(node);
  }

  private summary(caveats: readonly Caveat[]): string[] {
    const { view, plan, nodes } = this;
    const reads = namesReadBy(view?.definition ?? this.expr);
    const facts = [`type ${showType(plan.type)}`, ...(reads.length > 0 ? [`reads ${reads.join(', ')}`] : [])];
    if (!view) return section('query: runs once', facts);
    const obstacle = caveats.find(({ wholeTable }) => wholeTable);
    const qualified = caveats.length > 0 ? 'incremental, but for the costs below' : 'incremental';
    const stored = nodes.size > 0 ? `${showBytes(this.bytes)} of its own` : 'nothing stored of its own';
    return section(
      `${view.test ? 'test' : 'view'} ${showName(view.name)}: ${obstacle ? 'not incremental in every part' : qualified}`,
      [
        ...(obstacle ? [`because ${this.caveat(obstacle)}`] : []),
        ...facts,
        ...(this.sizeOf ? [`now ${rowCount(this.sizeOf(view))}, ${stored}`] : []),
        ...[...this.sources()].map(
          ([source, inputs]) => `a change to ${source} costs ${costOfChange(inputs, nodes, caveats, this.names)}`,
        ),
      ],
    );
  }

  /** The tables and other views whose stored rows this view reads, each with its nodes among those. */
  private sources(): Map<string, Node[]> {
    const blocks = [...this.nodes.keys()].flatMap((node) => node.blocks);
    const inputs = [...new Set([...readByBlocks(blocks), ...readByForm(this.plan.form)])];
    const foreign = inputs.filter((input) => input.kind === 'table' || !this.nodes.has(input));
    const ownerOf = (input: Node) => this.plans.ownerOf(input);
    const sources = new Map<string, Node[]>();
    for (const input of foreign) {
      const owner = ownerOf(input);
      const own = owner ? foreign.filter((other) => ownerOf(other) === owner) : [input];
      const tables = nodesUnder(own).flatMap((node) => (node.kind === 'table' ? this.nameOf(node) : []));
      const from = tables.length > 0 ? ` (from ${listed([...new Set(tables)].sort())})` : '';
      sources.set(owner ? showName(owner.name) + from : this.nameOf(input), own);
    }
    return sources;
  }

  private unstored(): string {
    return `the result, which is computed from ${this.nameOf(readByForm(this.plan.form)[0])} whenever it is read`;
  }

  private caveats(): Caveat[] {
    const own = [...this.nodes.keys()];
    return [...this.nodes].flatMap(([node, maintenance]) => caveatsOf(node, maintenance, own, this.network));
  }

  private caveat(caveat: Caveat): string {
    const name = this.nameOf(caveat.node);
    if (caveat.kind === 'recompute') {
      const extent = caveat.perGroup ? 'for each group that a change touches' : 'whenever its input changes';
      return `${name} is gathered whole, and ${this.usersOf(caveat.node)} recomputed, ${extent}`;
    }
    if (caveat.kind === 'renumber') {
      const window = this.nameOf(caveat.window);
      return caveat.isFrame
        ? `${name} goes through a part of the window ${window} for each of its rows, since no running aggregate gives what is asked of it`
        : `${name} picks rows of ${window} by their numbers or ranks, and a change there renumbers all the rows after it`;
    }
    if (caveat.kind === 'ring')
      return `${name} follows ${this.nameOf(caveat.links)} both ways, so when a ring is cut its values may leave and come back`;
    const [changed, scanned] = [this.nameOf(caveat.changed), this.nameOf(caveat.scanned)];
    if (caveat.kind === 'sweep')
      return `${name} goes over all the rows of ${scanned} on one side of a bound for each new row of ${changed}`;
    if (caveat.kind === 'retotal')
      return `${name} goes over all the rows of ${scanned} whose running total moves, though that total is only tested`;
    if (caveat.kind === 'reduce')
      return `${name} goes over all the rows of ${scanned} that a row of ${changed} joins, when that row changes, since ${caveat.reason}`;
    if (caveat.kind === 'revisit')
      return `${name} revisits the rows of ${scanned} that look up a group of ${changed} when that group changes`;
    if (caveat.kind === 'rerun')
      return `${name} goes over ${scanned} again when a value of ${changed} moves, though few results may change`;
    return caveat.kind === 'rescan'
      ? `${name} rescans ${scanned} when the aggregate ${changed} changes, since no equality ties them`
      : `${name} scans ${scanned} for each change to ${changed}, ${caveat.wholeTable ? 'though few rows may match, ' : ''}since no equality or range joins them`;
  }

  /** Names the operations that take a gathered collection. */
  private usersOf(node: DerivedNode): string {
    const users = operationsOn(node, [...this.nodes.keys()]);
    return users.length > 0 ? `\`${users.join('`, `')}\` on it is` : 'what uses it is';
  }

  private rules(): string[] {
    const triggers = [...this.nodes.values()].flatMap((maintenance) => maintenance.triggers);
    const rules = [...new Set([...this.plan.rules, ...triggers.flatMap(({ rules }) => [...rules.fired])])];
    const width = Math.max(0, ...rules.map(({ name }) => name.length));
    return rules.map(({ name, when, reason }) => `${name.padEnd(width)}  ${when}: ${reason}`);
  }

  private stored(node: DerivedNode, { loads }: Maintenance): string[] {
    const { notation } = this;
    const names = notation.columnNames(node);
    const rows = this.network.instanceOf(node) && this.network.rows(node);
    const size = rows === undefined ? '' : `, now ${rowCount(rows)}`;
    const blocks = loads.flatMap(({ block, steps }, place) => {
      notation.introduce(block.atoms.map((atom) => atom.variable));
      const computed = block.outputs.slice(0, heldCount(node)).flatMap((output, i) => {
        const text = notation.scalar(output);
        const isPlain = text.endsWith(`.${names[i]}`) && output.op === 'column' && !output.hasLookup;
        return isPlain ? [] : [`${names[i]} = ${text}`];
      });
      if (node.kind === 'window') computed.push(notation.windowOrder(node, block.outputs));
      const measures = computedBy(node).map((measure) => notation.measure(measure, names, block.outputs));
      if (node.kind === 'range') measures.push(...notation.range(node, place));
      const source = this.view ? notation.qualifiers(block).join('; ') : describeSteps(notation, steps).join('; ');
      return [...(source ? [`${this.view ? 'from ' : ''}${source}`] : []), ...indented([...computed, ...measures])];
    });
    return [`${this.nameOf(node)}: ${this.title(node, names)}${size}`, ...indented(blocks)];
  }

  private title(node: DerivedNode, names: readonly string[]): string {
    const key = names.slice(0, groupCount(node)).join(', ');
    switch (node.kind) {
      case 'bag':
      case 'feed':
        return `rows (${names.join(', ')})`;
      case 'reached':
        return `the values (${names.join(', ')}) that ${this.nameOf(node.expansion)} has reached so far`;
      case 'expand':
        return `the distinct values (${names.join(', ')}) of a recursion`;
      case 'aggregate':
        return key ? `one row for each (${key})` : 'one row';
      case 'range':
        return `rows (${names.join(', ')}), each from a range of ordered rows`;
      case 'top': {
        const order = this.notation.ordering(names.slice(node.keyCount), node.descending);
        return `${placesOf(node)}${key && ` for each (${key})`} by ${order}, with the rest in order`;
      }
      case 'window':
        return `a window${key && ` for each (${key})`}`;
    }
  }

  private result(): string[] {
    const { form, type } = this.plan;
    const lines = [this.notation.form(form, type)];
    if (this.view || form.op !== 'collection') return lines;
    for (const branch of form.branches) {
      this.notation.introduce(branch.atoms.map((atom) => atom.variable));
      const steps = describeSteps(this.notation, orderForLoad(branch, [], this.network));
      if (steps.length > 0) lines.push(...indented([steps.join('; ')]));
    }
    return lines;
  }

  private searches(node: DerivedNode, { searches = [] }: Maintenance): string[] {
    const { notation } = this;
    const lines = searches.map(({ target, block, steps }) => {
      notation.introduce([target, ...block.atoms.map(({ variable }) => variable)]);
      return `as ${notation.variable(target)}: ${describeSteps(notation, steps).join('; ')}`;
    });
    const otherwise =
      'if none leads from a seed, it leaves; so may the values reached through it, even if they come back';
    return section(
      `A value of ${this.nameOf(node)} that loses its way looks for another`,
      lines.length > 0 ? [...lines, otherwise] : [],
    );
  }

  /** A section for a change to each input: tables first, then nodes in the order in which a change reaches them. */
  private changes(): string[][] {
    if (!this.view) return [];
    const effects = new Map<string, string[]>();
    const add = (cause: Node, line: string) =>
      effects.set(this.nameOf(cause), [...(effects.get(this.nameOf(cause)) ?? []), line]);
    const nodes = [...this.nodes.keys()];
    const rankOf = (node: Node) => (node.kind === 'table' ? -2 : nodes.indexOf(node));
    const triggers = [...this.nodes].flatMap(([node, { triggers }]) =>
      triggers.map((trigger) => ({ node, ...trigger })),
    );
    for (const { node, ...trigger } of triggers.toSorted((a, b) => rankOf(a.relation) - rankOf(b.relation))) {
      for (const line of describeTrigger(this.notation, node, trigger)) add(trigger.relation, line);
    }
    return [...effects].map(([name, lines]) => section(`A change to ${name}`, [...new Set(lines)]));
  }
}

function placesOf({ count, skip, ties }: TopNode): string {
  if (ties) return `the first ${count} ${ties.isDense ? 'dense ranks' : 'ranks'}`;
  if (!skip) return `the first ${count}`;
  return count === ENDLESS ? `all but the first ${skip}` : `rows ${skip + 1} to ${count}`;
}

/** Tells how a view got its contents. */
function adaptationSection(view: string, adaptation: Adaptation): string[] {
  const { method, origin, steps, shipped } = adaptation;
  const title = origin === view ? 'Latest redefinition' : `Started from view ${showName(origin)}`;
  const fetched = shipped ? [`fetched ${rowCount(shipped)}`] : [];
  return section(`${title}: ${method}`, [...steps, `read ${showRead(adaptation) || 'no rows'}`, ...fetched]);
}

/** Lists the rows that an adaptation read. The text is empty if it read none. */
export function showRead({ read }: Adaptation): string {
  return read.map(([name, rows]) => `${rowCount(rows)} of ${showName(name)}`).join(', ');
}

function indented(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

function section(title: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? [title, ...indented(lines)] : [];
}

/** Breaks a long line after a `;` where it can, and otherwise at a space. */
function wrapped(line: string): string[] {
  const indent = ' '.repeat(line.search(/\S|$/) + 4);
  const lines: string[] = [];
  let rest = line;
  while (rest.length > WIDTH) {
    const semicolon = rest.lastIndexOf('; ', WIDTH) + 1;
    const at = semicolon > WIDTH / 3 ? semicolon : rest.lastIndexOf(' ', WIDTH);
    if (at <= indent.length) break;
    lines.push(rest.slice(0, at));
    rest = indent + rest.slice(at + 1);
  }
  return [...lines, rest];
}
