// Builds the nodes of redefined views from the bottom up, each by a recipe from the former node that is most like it.
// The hard part is the order. A node above can copy its former state only while its inputs still show their former rows.
// So a new node gets its baseline, which mirrors the former rows, and withholds its corrections. Once all the nodes have
// their baselines, the corrections are published, and reach the nodes above through their listeners, as any change does.
// If `v` loses ten rows and `w` sums `v`, then `w` copies its totals and subtracts those ten.
//
// On large inputs each recipe, and a plain load, is tried on a sample. In memory, a large former node that nothing else
// holds hands its arrays over in place of a copy, and is loaded anew if the run is undone. A copy of a stored array
// borrows its pages, and takes them over at the checkpoint unless they are still needed.

import type { ViewSchema } from '../../core/typed/schema.ts';
import { methodOf, rulesBetween, rulesByPlans } from '../../plan/adapt/method.ts';
import { changesContents, columnMapOf, keepsEveryColumn, type NodeChange } from '../../plan/adapt/node-change.ts';
import { OwnNodes, pairNodes } from '../../plan/adapt/pairing.ts';
import type { Pass } from '../../plan/adapt/passes.ts';
import { describeRecipe, loading, type Recipe, readByRecipe } from '../../plan/adapt/recipes.ts';
import { augment, join, project, recipesFor, rulesFor } from '../../plan/adapt/rules.ts';
import { nodesUnder, readByBlocks, readByForm } from '../../plan/algebra/dependencies.ts';
import { ACCUMULATES, type DerivedNode, type Measure, type Node } from '../../plan/algebra/node.ts';
import { wholeRecursion } from '../../plan/algebra/recursion.ts';
import type { Trigger } from '../../plan/maintain/maintenance.ts';
import { isUnstored } from '../../plan/plan.ts';
import { isOn, type Rule } from '../../plan/rule.ts';
import type { Adaptation, Declared } from '../adaptation.ts';
import type { Built, Instance } from '../circuit.ts';
import { Names } from '../explain/names.ts';
import type { Network, Planned } from '../network.ts';
import type { Plans } from '../plans.ts';
import { outputOf } from '../state/parts.ts';
import { copyState, looksAlike, moveCuts, showFormerRows } from './copy.ts';
import { cheapest, costs, heldBy, sparingEntries } from './cost.ts';
import type { Counterparts } from './counterparts.ts';
import type { Departures } from './departures.ts';
import { Filling, inputRows, type Reading } from './filling.ts';
import { Handover } from './handover.ts';

/** A change costs several times what a loaded row does, so past this share of an input, loading is cheaper. */
const MAX_CHANGING_SHARE = 0.15;
/** Comparing a loaded node with the former one is worth it if that has at most this share of the rows of its inputs. */
const MAX_COMPARED_SHARE = 0.05;

/** Builds the nodes of one view, or of its feed, each from the former node that is most like it. */
export class ViewAdapter {
  private readonly own: OwnNodes;
  /** The views that it may start from: its former definition, or else others that read the same inputs. */
  private readonly origins: Map<ViewSchema, OwnNodes>;
  private readonly unused: Set<DerivedNode>;
  private readonly kept = new Set<DerivedNode>();
  private readonly changes = new Map<DerivedNode, NodeChange>();
  /** How each node was filled, unless it was there already. */
  private readonly recipes = new Map<DerivedNode, Recipe>();
  /** New nodes that show the rows of a former one until they are published, which a later layer may bring about. */
  private readonly compared = new Map<DerivedNode, { readonly former: DerivedNode; isShown(): boolean }>();
  private readonly readings = new Map<unknown, Reading>();
  private recomputed = false;

  constructor(
    private readonly declared: Declared,
    ownNodes: (view: ViewSchema) => OwnNodes,
    private readonly plans: Plans,
    private readonly network: Network,
    private readonly counterparts: Counterparts,
    private readonly departures: Departures,
    private readonly hasReaders: boolean,
  ) {
    const { view, former, relatives } = declared;
    this.origins = new Map((former ? [former] : relatives).map((origin) => [origin, ownNodes(origin)]));
    this.unused = new Set([...this.origins.values()].flatMap(({ nodes }) => nodes));
    this.own = ownNodes(view);
  }

  /** Builds the nodes, and calls `keep` to have them held. */
  build(keep: () => void): void {
    const instances: Instance[] = [];
    try {
      if (this.origins.size > 0) for (const layer of this.own.layers()) this.buildLayer(layer, instances);
      keep();
      for (const [node, { former, isShown }] of this.compared)
        this.counterparts.add(former, node, [...node.columns.keys()], isShown());
    } finally {
      this.network.release(instances);
    }
  }

  hasFilled(node: DerivedNode): boolean {
    return this.recipes.has(node);
  }

  private buildLayer(layer: readonly DerivedNode[], instances: Instance[]): void {
    const { network, unused, counterparts } = this;
    // The views below may not be in memory yet.
    instances.push(...network.acquire(readByBlocks(layer.flatMap(({ blocks }) => blocks)), false));
    const formerOf = new Map([...unused].map((former): [unknown, DerivedNode] => [network.instanceOf(former), former]));
    for (const node of layer) {
      const twin = network.twinOf(node);
      const former = twin && formerOf.get(twin);
      if (!former) continue;
      unused.delete(former);
      this.kept.add(node);
    }
    const open = layer.filter(
      (node) => !this.kept.has(node) && !wholeRecursion(node) && (this.declared.former || this.isLarge(node)),
    );
    const isResult = (node: Node) => [this.own, ...this.origins.values()].some(({ results }) => results.has(node));
    for (const [node, change] of pairNodes(open, unused, isResult, counterparts.matchColumns))
      this.changes.set(node, change);
    for (const node of layer) {
      // A recursion over a mixture of former and new rows might not end.
      const isChanging =
        node.kind !== 'feed' && this.isLarge(node) && counterparts.shareUnder(node) > MAX_CHANGING_SHARE;
      if (isChanging || node.kind === 'expand') counterparts.publish();
      const change = this.changes.get(node) ?? null;
      const usable =
        change && this.departures.isWhole(change.former) && counterparts.inputsMirror(change.former, node)
          ? change
          : null;
      const instance = network.acquireBy(node, (built) => this.fill(node, usable, built));
      instances.push(instance);
      if (usable && node.kind === 'feed') this.correctFeed(usable, instance);
      const places = change && columnMapOf(change);
      const mirrors = this.recipes.get(node)?.mirrors || (usable !== null && !changesContents(usable));
      // A node that shares its state with one filled before it shows that one's former rows, and not its own.
      const isTwin = !this.recipes.has(node) && counterparts.has(node);
      if (change && places && !isTwin)
        counterparts.add(change.former, node, places, mirrors && !this.compared.has(node));
    }
  }

  private fill(node: DerivedNode, change: NodeChange | null, built: Planned): void {
    const { network, counterparts } = this;
    const filling = counterparts.adopt(new Filling(network, node, built, change, this.readings));
    // Through this, each relation would keep alive all those that it descends from.
    filling.atRelease(() => {
      outputOf(built).recall = null;
    });
    const partsOf = (former: DerivedNode) => network.instanceOf(former) as Built;
    const adapted = change && this.choose(change, filling);
    if (!adapted && !this.loadsByRule(node, change)) this.recomputed ||= this.own.scansOutside(node);
    const mirrors = change && (adapted?.mirrors || !changesContents(change));
    const shown = mirrors && keepsEveryColumn(change) ? undefined : this.comparable(node);
    const recipe = adapted && !(shown && adapted.copy) ? adapted : loading(node);
    this.recipes.set(node, recipe);
    const handover = !shown && change && recipe.copy && this.claims(change, recipe) ? new Handover() : null;
    try {
      if (shown) showFormerRows(built, partsOf(shown), counterparts.isOpen);
      else if (change && recipe.copy) copyState(change, built, partsOf(change.former), counterparts.isOpen, handover);
      if (!shown && filling.canLoad(recipe.baseline)) filling.load(recipe.baseline);
      else filling.run(recipe.baseline, recipe.copy);
      // A bag finds its rows by all their columns.
      if (recipe.baseline[0]?.purpose === 'extend') outputOf(built).reindex();
      if (!shown && recipe.mirrors) network.state.settle();
      if (change && recipe.copy) moveCuts(change, built);
      filling.run(recipe.corrections, recipe.copy);
    } finally {
      handover?.finish();
    }
    if (!shown && !recipe.mirrors) network.state.settle();
    const output = outputOf(built);
    const { version } = output;
    if (shown) this.compared.set(node, { former: shown, isShown: () => output.version === version });
    counterparts.withhold(node, output);
    // The corrections of a changed input will reach this node later. The rows that they join count as read.
    const isChanged = ({ relation }: Trigger) => relation.kind !== 'table' && this.changes.has(relation);
    if (this.own.scansOutside(node)) filling.watch(built.maintenance.triggers.filter(isChanged));
  }

  /** A feed is never loaded, and stores nothing. So all that it needs of a recipe is the corrections. */
  private correctFeed(change: NodeChange, built: Planned): void {
    const recipe: Recipe | undefined = this.usableRecipes(change).next().value;
    if (!recipe) return;
    const filling = this.counterparts.adopt(new Filling(this.network, change.node, built, change, this.readings));
    filling.run(recipe.corrections, false);
    this.recipes.set(change.node, recipe);
  }

  /**
   * Whether the node gets the former one's arrays. A small one is as quickly copied, and then need not be loaded anew.
   * A column that goes may yet be read for the nodes above.
   * A pass over the former rows must not read what the corrections write. In a bag they change no cell or weight. Where
   * groups only leave, each is read just before its totals are written.
   */
  private claims(change: NodeChange, { corrections }: Recipe): boolean {
    const { former, node, measures } = change;
    if (!keepsEveryColumn(change)) return false;
    const isKeptTotal = ({ kind }: Measure, i: number) => ACCUMULATES[kind] !== 'entries' && measures[i] !== undefined;
    const hasOnlyTotals = node.kind === 'aggregate' && node.measures.every(isKeptTotal);
    const losesGroups = ({ fromStored, purpose }: Pass) => fromStored && purpose === 'leave';
    const isSafe = node.kind === 'bag' || (hasOnlyTotals && corrections.every(losesGroups));
    if (!isSafe && corrections.some(({ fromStored }) => fromStored)) return false;
    const instance = this.network.instanceOf(former) as Instance;
    return heldBy(instance) >= costs.handsOverFrom && this.departures.claim(instance);
  }

  /** Gives null if the node is best loaded from its inputs. */
  private choose(change: NodeChange, filling: Filling): Recipe | null {
    const recipes = this.usableRecipes(change);
    const first: Recipe | undefined = recipes.next().value;
    const isPlainCopy = first?.copy && first.baseline.length + first.corrections.length === 0;
    if (!first || isPlainCopy || !this.isLarge(change.node)) return first ?? null;
    if (first.baseline[0]?.purpose === 'extend') {
      // Rows that would have to be copied and indexed again are more quickly carried over by the loops of a load.
      const carrying = this.network.rows(change.former) < costs.handsOverFrom && recipes.next().value;
      return carrying && filling.canLoad(carrying.baseline) ? carrying : first;
    }
    const recipe = cheapest(first, recipes, change, this.network, filling);
    if (!recipe) this.recomputed ||= changesContents(change) && this.own.scansOutside(change.node);
    return recipe;
  }

  /** A pass reads a former node below this one for what the new inputs lack. */
  private *usableRecipes(change: NodeChange): Generator<Recipe> {
    for (const written of recipesFor(change)) {
      const recipe = sparingEntries(written, change, this.network);
      if (readByRecipe(recipe).every((it) => this.departures.isWhole(it))) yield recipe;
    }
  }

  /** Whether loading the node still counts as adapting the view: it is new, or needs what the former one lacks. */
  private loadsByRule(node: DerivedNode, usable: NodeChange | null): boolean {
    const rules = usable && rulesFor(usable);
    return rules ? rules.every(isOn) && (rules.includes(augment) || rules.includes(join)) : !this.changes.has(node);
  }

  /** A former node whose rows this one can show until it is published, so that views above get only the difference. */
  private comparable(node: DerivedNode): DerivedNode | undefined {
    const before = this.declared.former && this.origins.get(this.declared.former);
    if (!before || !this.hasReaders || wholeRecursion(node)) return undefined;
    const place = readByForm(this.own.plan.form).indexOf(node);
    const former = before.nodes.find((old) => old === readByForm(before.plan.form)[place]);
    if (!former || !this.departures.isWhole(former) || !looksAlike(former, node)) return undefined;
    const most = Math.max(MAX_COMPARED_SHARE * inputRows(this.network, node), costs.largeFrom);
    return this.network.rows(former) <= most ? former : undefined;
  }

  private isLarge(node: DerivedNode): boolean {
    return inputRows(this.network, node) >= costs.largeFrom;
  }

  /** Null if the view started from no other. It comes during `keep`. */
  report(): Omit<Adaptation, 'read'> | null {
    const { own, changes, recipes } = this;
    const used = [...changes.values()].find(({ node }) => recipes.get(node)?.baseline[0]?.purpose !== 'load');
    const origin = this.declared.former ?? (used && this.plans.ownerOf(used.former));
    if (!origin) return null;
    const { method, steps } = methodOf(this.rulesFrom(origin));
    const names = new Names(this.plans, own.plan, this.declared.view);
    const fillings = [...recipes].map(([node, recipe]) => `${names.node(node)}: ${describeRecipe(recipe)}`);
    return { method, origin: origin.name, steps: [...steps, ...fillings] };
  }

  private rulesFrom(origin: ViewSchema): Rule[] | null {
    const { own, changes, kept, unused, recipes, plans } = this;
    const before = this.origins.get(origin) as OwnNodes;
    const { matchColumns } = this.counterparts;
    if ([before, own].some(({ plan, nodes }) => isUnstored(plan) && nodes.length === 0)) {
      const asStored = (view: ViewSchema, plan = plans.asStored(view)) =>
        new OwnNodes(plan, plans.ownNodes(plan, view));
      return rulesByPlans(asStored(origin), asStored(this.declared.view), matchColumns);
    }
    const rules = this.recomputed ? null : rulesBetween({ before, after: own, changes, kept, unused, matchColumns });
    const isRearranged = [...recipes.values()].some(({ baseline }) => baseline.length > 0);
    return rules?.length === 0 && isRearranged ? [project] : rules;
  }

  /** How many rows of each table and view were used. The new nodes' own rows are results, and do not count. */
  rowsRead(): [string, number][] {
    const roots = [...this.recipes.keys(), ...[...this.changes.values()].map(({ former }) => former)];
    const made = new Set([...this.recipes.keys()].map((node) => this.network.storageOf(node)));
    const counts = new Map<string, number>();
    for (const node of nodesUnder(roots)) {
      const storage = this.network.storageOf(node);
      const reading = this.readings.get(storage);
      const rows = reading && !made.has(storage) ? reading.count : 0;
      const name = node.kind === 'table' ? node.table.name : (this.plans.ownerOf(node) as ViewSchema).name;
      if (rows > 0) counts.set(name, Math.max(rows, counts.get(name) ?? 0));
    }
    return [...counts];
  }
}
