// Applies the steps of a pathway. Each adds, removes or renames one construct, and carries a query that gives its rows
// from the others, so each has a reverse. This is "both as view", from Fan and Poulovassilis, "Schema Evolution in Data
// Warehousing Environments", section 2. No rows are moved: a step edits a `TableShape`, whose attributes are
// expressions of one source row `r`.
//
//     table t (id: Int key, a: Int)          id = r.id, a = r.a                  the reverse, read upwards:
//     add <<t,b>> lambda r. r.a + 1          id = r.id, a = r.a, b = r.a + 1     delete <<t,b>> lambda r. r.a + 1
//     delete <<t,a>> lambda r. r.b - 1       id = r.id, b = r.a + 1              add <<t,a>> lambda r. r.b - 1
//
// Reading the table then gives the ordinary query `[(id: r.id, b: r.a + 1) | r <- t]`.
import type { Constraint } from '../../core/typed/schema.ts';
import type { RestoreCheck } from '../../core/typed/statement.ts';
import {
  type Attribute,
  type Evolution,
  isAddition,
  type SchemaShape,
  type Step,
  type TableShape,
} from '../checker/catalog/schemas.ts';
import { placeAtApplication } from '../checker/catalog/templates.ts';
import { Checker } from '../checker/context/checker.ts';
import { listedNames } from '../checker/context/wording.ts';
import { attributeStep } from './attribute-steps.ts';
import { showConstruct } from './shapes/show.ts';
import { type Outcome, StepContext } from './step-context.ts';
import { addTable, removeTable, renameTable } from './table-steps.ts';

export interface Transformation {
  readonly shape: SchemaShape;
  readonly applied: readonly Step[];
  /** For each step, those that undo it. */
  readonly reverses: readonly (readonly Step[])[];
  readonly checks: readonly RestoreCheck[];
}

interface Premises {
  readonly views?: SchemaShape;
  /** Those by which the schema was derived, unless the steps evolve it. */
  readonly deletes?: readonly RestoreCheck[];
  /** What the table that a step adds assumes (`missed-rows.ts`). */
  readonly missed?: ReadonlyMap<Step, readonly Constraint[]>;
}

/** Checks each step against the schema as it stands then. */
export function applySteps(
  checker: Checker,
  start: SchemaShape,
  steps: readonly Step[],
  { views, deletes, missed }: Premises = {},
): Transformation {
  const { diagnostics } = checker.reporter;
  const reported = diagnostics.length;
  let shape = start;
  const outcomes = steps.map((step) => {
    checker.observations?.reachStep(step.span, shape);
    const taken = unlessInputLost(checker, step, shape);
    const outcome = applyStep(new StepContext(checker, taken, shape, views, deletes, missed?.get(step)));
    shape = outcome.shape;
    return outcome;
  });
  for (let i = reported; i < diagnostics.length; i++) diagnostics[i] = placeAtApplication(diagnostics[i]);
  return {
    shape,
    applied: outcomes.map(({ applied }, i) => applied ?? steps[i]),
    reverses: outcomes.map(({ reverse }) => reverse),
    checks: outcomes.flatMap(({ check }) => check ?? []),
  };
}

export function reverseOf({ reverses }: Transformation): Step[] {
  return reverses.toReversed().flat();
}

/**
 * A step whose query reads what the source has since lost cannot compute its construct, so that is lost too. Only a view
 * that reads it is then at fault. A step that is written now gets no such leniency.
 */
function unlessInputLost({ catalog }: Checker, step: Step, shape: SchemaShape): Step {
  if (!step.query || !(step.unchecked ? isAddition(step.verb) : step.epoch < catalog.schemas.epoch)) return step;
  const isLoss = ({ epoch, reverse }: Evolution) => epoch >= step.epoch && reverse.some(({ lost }) => lost);
  if (!catalog.schemas.evolutions.some(isLoss) && !shape.some(hasLost)) return step;
  const checksOn = (given: SchemaShape) => {
    const trial = new Checker(catalog);
    applyStep(new StepContext(trial, step, given));
    return trial.reporter.problemCount === 0;
  };
  if (checksOn(shape) || !(step.unchecked ? shape.some(hasLost) : checksOn(withNothingHidden(shape)))) return step;
  return { ...step, verb: isAddition(step.verb) ? 'extend' : 'contract', query: null, lost: true };
}

function hasLost({ lost, attributes }: TableShape): boolean {
  return !!lost || attributes.some((it) => it.lost);
}

/** The schema with its lost and its newer constructs made visible, to test whether a step would check with them. */
function withNothingHidden(shape: SchemaShape): SchemaShape {
  const shown = <T extends Attribute | TableShape>(it: T): T => ({ ...it, lost: undefined, since: 0 });
  return shape.map((table) => ({ ...shown(table), attributes: table.attributes.map(shown) }));
}

function applyStep(it: StepContext): Outcome {
  const { step, shape } = it;
  if (step.attribute === null && !it.isRemoval && step.verb !== 'rename') return addTable(it);
  const table = shape.get(step.table);
  if (table && step.attribute !== null) return attributeStep(it, table);
  if (table) return it.isRemoval ? removeTable(it, table) : renameTable(it, table);
  // A table that evolved may have been dropped since. Only what reads it is then at fault.
  if (step.unchecked || step.absorbed) return { shape, reverse: [] };
  const advice = it.checker.reporter.suggest({ text: step.table, span: step.span }, shape.keys());
  const hint = advice?.hint ?? `the schema has ${listedNames([...shape.keys()].slice(0, 20)) || 'no tables'}`;
  return it.refuse('missing-construct', `there is no ${showConstruct(step.table, null)} at this step`, hint);
}
