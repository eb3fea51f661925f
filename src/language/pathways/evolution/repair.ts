// Repairs the pathways from a schema that has evolved. The evolution's reverse is put in front of each, so that its own
// steps see what they saw before (Fan and Poulovassilis, "Schema Evolution in Data Warehousing Environments", section
// 4.2). What the schema gains is not reversed, but passes downstream until a step concerns a construct of its name.
//
//     the pathway      rename <<t,a>> x;  extend <<t,c>> : Int
//     the evolution    rename <<t,a>> b;  extend <<t,c>> : Int
//     the repair       rename <<t,b>> a;  rename <<t,a>> x
//
// The pathway's own `extend` is marked as absorbed and no longer listed, since `c` now arrives from the source.

import type { Catalog } from '../../checker/catalog/catalog.ts';
import { childrenOf, type Pathway } from '../../checker/catalog/schema-graph.ts';
import { type Evolution, isAddition, isRemoval, type Schemas, type Step } from '../../checker/catalog/schemas.ts';
import { listedNames, quoted } from '../../checker/context/wording.ts';
import { textOf } from '../../syntax/source-text.ts';
import { showConstruct } from '../shapes/show.ts';
import { constructsOf } from '../shapes/tables.ts';
import type { Transformation } from '../steps.ts';

interface Construct {
  readonly table: string;
  readonly attribute: string | null;
}

export class Repair {
  readonly lines: string[] = [];
  schemas: Schemas;

  /** `catalog` is as before the evolution. */
  constructor(
    private readonly catalog: Catalog,
    schemas: Schemas,
  ) {
    this.schemas = schemas;
  }

  from(schema: string, { applied, reverses }: Transformation, isGained: (step: Step) => boolean): void {
    const { epoch } = this.schemas;
    const marks = new Map(applied.filter(isGained).map((step) => [step, markOfGain(step, epoch)]));
    const front = applied
      .toReversed()
      .flatMap((step, i) => marks.get(step) ?? reverses[applied.length - 1 - i].map(unchecked));
    for (const child of childrenOf(this.schemas, schema)) {
      if (child.kind !== 'pathway') continue;
      this.put({ ...child, steps: [...front, ...child.steps] });
      const count = front.length - marks.size;
      if (count > 0)
        this.lines.push(
          `repaired the pathway ${quoted(child.pathway)}: ${count} reverse ${count === 1 ? 'step stands' : 'steps stand'} in front of it`,
        );
      const hidden = front.filter(({ verb, attribute }) => verb === 'delete' && attribute === null);
      if (hidden.length > 0 && front.some(({ verb, attribute }) => verb === 'add' && attribute === null))
        this.lines.push(
          `${quoted(child.pathway)} will miss the rows of ${listedNames(hidden.map(({ table }) => table))} that the former tables cannot hold, until you edit it`,
        );
      for (const [step, marker] of marks) {
        for (const gain of constructsIn(step)) this.through(child.name, gain, marker);
      }
    }
    for (const step of marks.keys()) for (const gain of constructsIn(step)) this.intoUnions(schema, gain);
  }

  private put(pathway: Pathway): void {
    this.schemas = { ...this.schemas, definitions: this.schemas.definitions.set(pathway.name, pathway) };
  }

  private intoUnions(schema: string, gain: Construct): void {
    for (const child of childrenOf(this.schemas, schema)) {
      if (child.kind !== 'union') continue;
      const table = this.catalog.derived.get(child.name)?.shape.get(gain.table);
      if (!table || (gain.attribute !== null && !constructsOf(table).includes(gain.attribute)))
        this.onwards(child.name, gain);
      else
        this.lines.push(
          `merged ${showConstruct(gain.table, gain.attribute)} with that of the union ${quoted(child.name)}`,
        );
    }
  }

  private onwards(schema: string, gain: Construct): void {
    for (const child of childrenOf(this.schemas, schema)) if (child.kind === 'pathway') this.through(child.name, gain);
    this.intoUnions(schema, gain);
  }

  private through(target: string, gained: Construct, mark?: Step): void {
    const pathway = this.schemas.definitions.get(target) as Pathway;
    const { steps, gain, meets } = meet(pathway.steps, gained, mark);
    const [construct, name] = [showConstruct(gain.table, gain.attribute), quoted(pathway.pathway)];
    if (steps !== pathway.steps) this.put({ ...pathway, steps });
    if (meets === 'merges') this.lines.push(`merged ${construct} with the one that the pathway ${name} extended`);
    else if (meets === 'clashes')
      this.lines.push(`repaired the pathway ${name}: it contracts ${construct}, which a later step has no room for`);
    else if (!meets) this.onwards(target, gain);
  }
}

/** A step that marks, in a pathway, a construct that its source has gained, and hides it from older steps. */
function markOfGain({ span, table, attribute }: Step, epoch: number): Step {
  return { span, verb: 'extend', table, attribute, query: null, epoch, since: epoch, absorbed: true };
}

/** The steps that a pathway would have if it had been there during these evolutions of its source and its target. */
export function stepsAfter(
  catalog: Catalog,
  { from, name, steps }: Pick<Pathway, 'from' | 'name' | 'steps'>,
  evolutions: readonly Evolution[],
): readonly Step[] {
  const undoesGain = ({ verb }: Step) => verb === 'contract' || (verb === 'delete' && catalog.derived.has(from));
  let all = steps;
  for (const { schema, epoch, reverse, appended: behind = [] } of evolutions) {
    if (schema === name) all = appended(all, behind);
    else {
      const front = reverse.map((step) => (undoesGain(step) ? markOfGain(step, epoch) : step));
      all = [...front, ...all];
      for (const mark of front.filter((step) => !reverse.includes(step)).reverse()) all = meet(all, mark, mark).steps;
    }
  }
  return all;
}

/**
 * Follows a gained construct through a pathway's steps, from the one after `mark`, until it meets one that concerns it.
 * It `merges` with an `extend` of the same construct. It `clashes` with a step that needs it absent, and is contracted
 * just before that. It `ends` at one that removes it. `gain` is its name there, or after the last step.
 */
function meet(
  steps: readonly Step[],
  gain: Construct,
  mark?: Step,
): { steps: readonly Step[]; gain: Construct; meets: ReturnType<typeof meetingOf> } {
  let { table } = gain;
  const { attribute } = gain;
  for (let i = mark ? steps.indexOf(mark) + 1 : 0; i < steps.length; i++) {
    const step = steps[i];
    const now = { table, attribute };
    const meets = meetingOf(step, now);
    if (meets === 'merges' && !step.absorbed)
      return { steps: steps.with(i, { ...step, absorbed: true }), gain: now, meets };
    if (meets === 'clashes') {
      const whole = attribute === null && { columns: [] };
      const contraction: Step = { span: step.span, verb: 'contract', ...now, query: null, epoch: step.epoch, ...whole };
      return { steps: steps.toSpliced(i, 0, contraction), gain: now, meets };
    }
    if (meets) return { steps, gain: now, meets: 'ends' };
    if (step.verb === 'rename' && step.attribute === null && step.table === table) table = step.newName as string;
  }
  return { steps, gain: { table, attribute }, meets: null };
}

export function unchecked(step: Step): Step {
  return { ...step, unchecked: true };
}

function constructsIn({ table, attribute, columns = [] }: Step): Construct[] {
  return [{ table, attribute }, ...columns.map(({ name }) => ({ table, attribute: name }))];
}

function meetingOf(step: Step, { table, attribute }: Construct): 'merges' | 'clashes' | 'ends' | null {
  const given = step.verb === 'rename' ? step.newName : (step.attribute ?? step.table);
  const isSameKind = attribute === null ? step.attribute === null : step.attribute !== null && step.table === table;
  if (isSameKind && given === (attribute ?? table))
    return isRemoval(step.verb) ? 'ends' : step.verb === 'extend' ? 'merges' : 'clashes';
  if (attribute === null || step.attribute !== null || step.table !== table) return null;
  if (isRemoval(step.verb)) return step.columns && !step.query ? 'ends' : 'clashes';
  return step.columns?.some(({ name }) => name === attribute) ? 'ends' : null;
}

/** Appends steps to a pathway's. A removal and the step that added the same construct cancel, if none between uses it. */
export function appended(steps: readonly Step[], more: readonly Step[]): Step[] {
  const all = [...steps];
  for (const step of more) {
    const { table, attribute, verb } = step;
    const uses = (other: Step) => {
      const mayRead = !!other.query && (other.table === table || textOf(other.query.text).includes(table));
      return (
        mayRead ||
        (other.table === table && (attribute === null || other.attribute === null || other.attribute === attribute)) ||
        other.newName === (attribute ?? table)
      );
    };
    const last = isRemoval(verb) ? all.findLastIndex(uses) : -1;
    const adding = all[last];
    const cancels =
      adding?.table === table && adding.attribute === attribute && !adding.absorbed && isAddition(adding.verb);
    if (cancels) all.splice(last, 1);
    else all.push(step);
  }
  return all;
}
