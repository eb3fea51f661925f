import type { Program } from '../codegen/program.ts';
import { compileEach, compileValue } from '../codegen/reader.ts';
import type { Expr } from '../core/expr.ts';
import type { ViewSchema } from '../core/schema.ts';
import type { CollectionType } from '../core/type.ts';
import { readByShape } from '../plan/algebra/dependencies.ts';
import type { Node } from '../plan/algebra/node.ts';
import type { Shape } from '../plan/algebra/shape.ts';
import type { Feed } from '../runtime/state/feed.ts';
import { Unit } from '../runtime/state/unit.ts';
import type { Value } from '../runtime/value.ts';
import type { Emit, Evaluator, Follower } from './evaluator.ts';
import type { Instance, Network } from './network.ts';
import type { Plans } from './plans.ts';

/** Keeps some nodes maintained. */
interface Hold {
  readonly nodes: readonly Node[];
  instances: Instance[];
}

/** Evaluates by planning, and running the code that is generated from the plan. */
export class Engine implements Evaluator {
  /** In the order of their making, so that each comes after what it reads. */
  private readonly holds = new Map<ViewSchema | Follower, Hold>();

  constructor(
    private readonly plans: Plans,
    private readonly network: Network,
  ) {}

  addView(view: ViewSchema): void {
    this.hold(view, readByShape(this.plans.ofView(view).shape));
  }

  removeView(view: ViewSchema): void {
    this.letGo(view);
  }

  value(expr: Expr): Value {
    if (expr.kind === 'constant') return expr.value;
    const { shape, type } = this.plans.ofQuery(expr);
    return shape.op === 'constant' ? shape.value : this.read(shape, () => compileValue(shape, type, this.network));
  }

  each(expr: Expr, emit: Emit): void {
    if (expr.kind === 'constant') {
      for (const element of (expr.value as readonly Value[] | null) ?? []) emit(element, 1);
      return;
    }
    const { shape, type } = this.plans.ofQuery(expr);
    this.read(shape, () => compileEach(shape, type as CollectionType, this.network), emit);
  }

  follow(view: ViewSchema): Follower {
    const follower: Follower = {
      changes: (emit) => (hold.instances[0].parts[0] as Feed).drain(emit),
      close: () => this.letGo(follower),
    };
    const hold = this.hold(follower, [this.plans.feedOf(view)]);
    return follower;
  }

  rebuild(repairTables: () => void): void {
    for (const hold of this.holds.values()) this.network.release(hold.instances.splice(0));
    repairTables();
    for (const hold of this.holds.values()) hold.instances = this.network.acquire(hold.nodes, false);
  }

  private hold(holder: ViewSchema | Follower, nodes: readonly Node[]): Hold {
    const hold = { nodes, instances: this.network.acquire(nodes, false) };
    this.holds.set(holder, hold);
    return hold;
  }

  private letGo(holder: ViewSchema | Follower): void {
    this.network.release(this.holds.get(holder)?.instances ?? []);
    this.holds.delete(holder);
  }

  /** The program is compiled once its inputs are filled, so that their sizes can decide the order of its joins. */
  private read(shape: Shape, compile: () => Program, emit?: Emit): Value {
    const instances = this.network.acquire(readByShape(shape), true);
    const unit = new Unit(this.network.state);
    try {
      return this.network.start<(emit?: Emit) => Value>(compile(), unit)(emit);
    } finally {
      unit.release();
      this.network.release(instances);
    }
  }
}
