// Runs inside compiled modules, so it may import no planner, no checker and nothing of Node.
//
// A module runs the library's own classes. Each has a base that needs no planner, checker or Node, and at most one
// subclass for each side. `biome.json` keeps `node:` out of the bases, and test/targets/module/inputs.test.ts the
// planner.
//
//   base            job                                   in the library    in a module
//   Circuit         shares, builds and releases nodes     Network           FixedCircuit
//   Keeper          holds views and their feeds           Engine            FixedKeeper
//   Store           tables, references, undo              Database          FixedStore
//   Topics          subscribers                           Subscriptions     itself
//   Transactions    all or nothing                        Warehouse         itself

import type { Constraint, ViewSchema } from '../../core/typed/schema.ts';
import type { Counter } from '../../core/typed/tests.ts';
import { isCollection } from '../../core/typed/type.ts';
import type { Value } from '../../core/values/value.ts';
import { type Built, Circuit } from '../../engine/circuit.ts';
import { Keeper } from '../../engine/keeper.ts';
import { byTrial, reorderWhenSlow, type StartListener } from '../../engine/reordering.ts';
import { outputOf } from '../../engine/state/parts.ts';
import type { Relation } from '../../engine/state/relation.ts';
import type { Unit } from '../../engine/state/unit.ts';
import { reporting } from '../../warehouse/library/error.ts';
import { type Handles, handlesOf, type Session } from '../../warehouse/library/handles.ts';
import { RowReader } from '../../warehouse/library/row-reader.ts';
import { type TimeSource, timeSourceOf } from '../../warehouse/tables/clock.ts';
import { Store } from '../../warehouse/tables/store.ts';
import type { Offenders, Tests } from '../../warehouse/tables/tests.ts';
import { Topics } from '../../warehouse/transactions/topics.ts';
import { Transactions } from '../../warehouse/transactions/transactions.ts';
import type { Blueprint, FixedDerivedNode, FixedNode, FixedProgram, FixedView } from './blueprint.ts';

/** A new, empty warehouse that shares nothing changeable with any other. */
export function instantiate(blueprint: Blueprint, options?: { readonly now?: unknown }): Handles {
  return reporting('create', () => handlesOf(sessionOf(blueprint, timeSourceOf(options?.now))));
}

/** A module has no definitions of views. Programs stand in for them, and only the type is left. */
type View = FixedView & ViewSchema;

class FixedCircuit extends Circuit<FixedNode> {
  constructor(
    private readonly store: Store,
    private readonly support: object,
  ) {
    super(store.state);
  }

  start<T>({ run, inputs, constants }: FixedProgram<T>, unit: Unit): T {
    return run(this.support, unit, this.relationsOf(inputs), constants);
  }

  protected inputsOf(node: FixedDerivedNode): readonly FixedNode[] {
    return node.needs;
  }

  protected nameOf(node: FixedDerivedNode): string {
    return node.name;
  }

  protected startNode(node: FixedDerivedNode, unit: Unit): Built {
    const built = this.start(node, unit);
    for (const { route, orders } of node.choices) {
      const starts = orders.map(
        (order): StartListener =>
          (own) =>
            this.start(order, own),
      );
      reorderWhenSlow(built.routes[route], unit, built.parts, this.relationsOf(orders[0].inputs), byTrial(starts));
    }
    return built;
  }

  private relationsOf(nodes: readonly FixedNode[]): Relation[] {
    return nodes.map((node) =>
      node.kind === 'table' ? this.store.table(node.schema) : outputOf(this.instanceOf(node) as Built),
    );
  }
}

class FixedKeeper extends Keeper<FixedNode> {
  constructor(private readonly fixed: FixedCircuit) {
    super(fixed);
  }

  valueOfView({ nodes, reader }: View): Value {
    return this.fixed.using(nodes, (unit) => this.fixed.start(reader, unit)());
  }

  protected nodesOf(view: View): readonly FixedNode[] {
    return view.nodes;
  }

  protected feedOf(view: View): FixedNode {
    return view.feed;
  }
}

class FixedStore extends Store {
  readonly keeper: FixedKeeper;
  readonly loader = null;
  readonly hidden = null;
  readonly tests: Tests | null;
  private readonly testing: Blueprint['testing'];
  private readonly views: readonly View[];
  private readonly kept: readonly (View & Constraint)[];

  constructor({ support, tables, views, readsTime, testing }: Blueprint, now: TimeSource) {
    super();
    this.testing = testing;
    this.tests = testing ? new testing.Tests(this) : null;
    this.clock.source = now;
    // A module's aggregates of the clock's row are all that tells one part of the time from another.
    if (readsTime) this.clock.serve((time) => time);
    this.keeper = new FixedKeeper(new FixedCircuit(this, support));
    this.views = views.map((view) => ({ ...view, definition: { type: view.type } }) as View);
    this.kept = this.views.filter((view): view is View & Constraint => view.violation !== undefined);
    this.declarations = {
      tables: new Map(tables.map(({ schema }) => [schema.name, schema])),
      views: new Map(this.views.filter(({ guards }) => !guards).map((view) => [view.name, view])),
    };
    for (const schema of this.declarations.tables.values()) this.addTable(schema);
    for (const view of this.views) this.keeper.addView(view);
    this.commit();
    for (const view of this.views)
      if (view.inputs)
        this.tests?.watch(Object.assign(view, { counts: this.declarations.views.get(view.guards as string) as View }));
  }

  tablesUnder({ inputs }: View & Counter): readonly number[] {
    return inputs ?? [];
  }

  /** Only a test that is declared anew needs this. */
  counterOf(): null {
    return null;
  }

  offendersOf(test: View): Offenders | null {
    const { type } = test;
    if (!this.testing || !isCollection(type)) return null;
    return this.testing.firstOffenders(type.element, () => this.valueOfView(test) as readonly Value[]);
  }

  checkView({ assumes }: View): void {
    this.constraints.enforce(this.kept.filter(({ name }) => assumes.includes(name)));
  }

  protected viewsKept(): readonly View[] {
    return this.views;
  }

  protected constraintsAtStake(): readonly Constraint[] {
    return this.kept;
  }

  protected constraintsOverTime(): readonly Constraint[] {
    return this.kept;
  }
}

function sessionOf(blueprint: Blueprint, now: TimeSource): Session {
  const store = new FixedStore(blueprint, now);
  const warehouse = new Transactions(
    store,
    new Topics(store, (error) => console.error('iql: a subscriber threw:', error)),
    (line) => console.warn(`iql: ${line}`),
  );
  const readers = new Map(blueprint.tables.map(({ schema, row, key }) => [schema, new RowReader(schema, row, key)]));
  return {
    warehouse,
    writer: warehouse,
    reading: (work) => warehouse.reading(work),
    readerOf: (schema) => readers.get(schema) as RowReader,
  };
}
