// A constraint (`core/typed/constraints.ts`) is a query for the offending rows, which runs before any query that assumes
// it. For a view it is maintained as a hidden view, a guard, and a commit that adds a row to one fails.

import { showLiteral, showValue } from '../../core/conversions/show.ts';
import type { Constraint, Violation } from '../../core/typed/schema.ts';
import type { CollectionType, StructType } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import { same, type Value } from '../../core/values/value.ts';
import type { Store } from './store.ts';

const LINES_SHOWN = 5;

/** `rows` are offending rows of the constraint, in ascending order. */
export class BrokenConstraint extends Failure {
  constructor(
    readonly constraint: Constraint,
    rows: readonly Value[],
  ) {
    const { violation, guards } = constraint;
    const lines = violation.listsValues ? valuesByKey(constraint, rows) : rowsShown(constraint, rows);
    const listed = lines.map((line, i) => `\n  ${i < LINES_SHOWN ? line : '…'}`).join('');
    super(violation.code, `${violation.message}${guards ? ` in the view \`${guards}\`` : ''}${listed}`, violation.hint);
  }
}

function elementOf({ definition }: Constraint) {
  return (definition.type as CollectionType).element;
}

/** This and `valuesByKey` give one line more than is shown, so that the caller knows to add an ellipsis. */
function rowsShown(constraint: Constraint, rows: readonly Value[]): string[] {
  return rows.slice(0, LINES_SHOWN + 1).map((row) => showValue(row, elementOf(constraint)));
}

function valuesByKey(constraint: Constraint, rows: readonly Value[]): string[] {
  const [keyType, element] = (elementOf(constraint) as StructType).fields;
  const groups: { key: Value; values: Value[] }[] = [];
  for (const [key, value] of rows as readonly (readonly Value[])[]) {
    const last = groups.at(-1);
    if (!last || !same(last.key, key)) {
      if (groups.push({ key, values: [value] }) > LINES_SHOWN) break;
    } else if (!same(last.values[last.values.length - 1], value)) last.values.push(value);
  }
  const list = { kind: 'list', element, nullable: false } as const;
  return groups.map(({ key, values }) => `the key ${showValue(key, keyType)} has ${showValue(values, list)}`);
}

/** Enforces the constraints that a store keeps as views. Asking one that holds costs the same whatever its tables' size. */
export class Constraints {
  /**
   * By the name of a constraint, the offending rows that the last commit has, as text. Only a warehouse that was
   * written without the check has any. A commit may keep them, so that they can be mended one by one.
   */
  private inherited = new Map<string, ReadonlySet<string>>();
  /** What `inherited` becomes if the commit that was last checked takes place. */
  private remaining = this.inherited;
  /** How many rows offend the constraints that only warn: as found since `announce`, and by message as it last said. */
  private readonly untold = new Map<Violation, number>();
  private readonly told = new Map<string, number>();

  constructor(private readonly store: Store) {}

  /** To be called before anything is read that assumes them. */
  enforce(constraints: readonly Constraint[]): void {
    for (const constraint of constraints) this.judge(constraint, this.offenders(constraint));
  }

  /** Fails if there are offending rows, unless the constraint only warns. */
  judge(constraint: Constraint, rows: readonly Value[]): void {
    const { violation } = constraint;
    if (violation.onlyWarns) this.untold.set(violation, Number(rows[0] ?? 0));
    else if (rows.length > 0) throw new BrokenConstraint(constraint, rows);
  }

  /** Gives each warning whose number has changed since it was last given. */
  announce(report: (line: string, warning: string) => void): void {
    if (this.untold.size === 0) return;
    for (const [{ code, message, hint }, count] of this.untold) {
      if (count > 0 && count !== this.told.get(message)) report(`${message}, now ${count}: ${hint}`, code);
      this.told.set(message, count);
    }
    this.untold.clear();
  }

  /** Fails if one of them has an offending row that the last commit did not have. */
  checkCommit(constraints: readonly Constraint[]): void {
    const { inherited } = this;
    this.remaining = inherited;
    if (constraints.length === 0) return;
    if (inherited.size > 0) this.remaining = new Map(inherited);
    for (const constraint of constraints) {
      const rows = this.offenders(constraint);
      if (constraint.violation.onlyWarns) {
        this.judge(constraint, rows);
        continue;
      }
      const known = inherited.get(constraint.name);
      if (rows.length === 0 && !known) continue;
      const fresh = known ? rows.filter((row) => !known.has(showLiteral(row, elementOf(constraint)))) : rows;
      if (fresh.length > 0) throw new BrokenConstraint(constraint, withRelated(constraint, fresh, rows));
      record(this.remaining, constraint, rows);
    }
  }

  commit(): void {
    this.inherited = this.remaining;
  }

  /** Notes the offending rows of constraints that have just been loaded. Their tables must be as they were committed. */
  inherit(constraints: readonly Constraint[]): void {
    for (const constraint of constraints) {
      const rows = this.offenders(constraint);
      for (const known of [this.inherited, this.remaining]) record(known, constraint, rows);
    }
  }

  private offenders(constraint: Constraint): readonly Value[] {
    const { store } = this;
    store.state.settle();
    return store.keeper.storesNothing(constraint) ? NONE : (store.valueOfView(constraint) as readonly Value[]);
  }
}

const NONE: readonly Value[] = [];

function record(known: Map<string, ReadonlySet<string>>, constraint: Constraint, rows: readonly Value[]): void {
  if (rows.length === 0) known.delete(constraint.name);
  else known.set(constraint.name, new Set(rows.map((row) => showLiteral(row, elementOf(constraint)))));
}

/** A new value is shown together with the other values of its key, which it conflicts with. */
function withRelated(constraint: Constraint, fresh: readonly Value[], all: readonly Value[]): readonly Value[] {
  if (!constraint.violation.listsValues || fresh === all) return fresh;
  const keyOf = (row: Value) => (row as readonly Value[])[0];
  return all.filter((row) => same(keyOf(row), keyOf(fresh[0])));
}
