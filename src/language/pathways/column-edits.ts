// A view is checked again after each evolution, through the reverse of all those since it was declared. Most only
// rename, add or remove a stored column. Undoing those on one list of columns takes next to nothing for each, where
// applying them as steps would make a new schema every time.

import { constant } from '../../core/typed/build.ts';
import { NULL } from '../../core/typed/type.ts';
import { memoized } from '../../core/values/memoized.ts';
import {
  type Attribute,
  type Evolution,
  isRemoval,
  type SchemaShape,
  type Step,
  type TableShape,
} from '../checker/catalog/schemas.ts';
import { ofStored } from './shapes/tables.ts';
import { widenedTo } from './step-context.ts';

/** Whether the reverse steps only rename attributes, remove them, or bring them back as nulls. */
export const editsColumns = memoized(({ reverse }: Evolution) => reverse.every(isColumnEdit));

function isColumnEdit({ verb, attribute, query, unchecked, absorbed, children, keyPosition, place }: Step): boolean {
  if (attribute === null || !unchecked || absorbed || children) return false;
  return verb === 'rename' || isRemoval(verb) || (!query && keyPosition === undefined && place !== undefined);
}

/**
 * Gives what `applySteps` would for the reverses of evolutions that `editsColumns`, from the last to the first. Null if
 * a table is not a stored one as it stands, or a step is at fault.
 */
export function beforeColumnEdits(after: SchemaShape, evolutions: readonly Evolution[]): SchemaShape | null {
  const drafts = new Map<string, Columns>();
  for (let i = evolutions.length - 1; i >= 0; i--) {
    for (const step of evolutions[i].reverse) {
      let draft = drafts.get(step.table);
      if (!draft) {
        const table = after.get(step.table);
        if (!table?.origin || table.children || table.unjoined || table.source !== ofStored(table.origin).source)
          return null;
        draft = new Columns(table);
        drafts.set(step.table, draft);
      }
      if (!draft.apply(step)) return null;
    }
  }
  return [...drafts].reduce((shape, [name, draft]) => shape.set(name, draft.finish()), after);
}

/** An attribute under its present name, which is null once it is removed. */
interface Slot {
  readonly attribute: Attribute;
  name: string | null;
}

class Columns {
  private slots: Slot[];
  private readonly byName = new Map<string | null, Slot>();

  constructor(private readonly table: TableShape) {
    this.slots = table.attributes.map((attribute) => ({ attribute, name: attribute.name }));
    for (const slot of this.slots) this.byName.set(slot.name, slot);
  }

  /** False if the step is at fault. As for any reverse step, there may be nothing left for it to do. */
  apply(step: Step): boolean {
    const slot = this.byName.get(step.attribute);
    if (step.verb !== 'rename' && !isRemoval(step.verb)) {
      if (!slot) this.restore(step);
      return true;
    }
    if (!slot) return true;
    const name = step.verb === 'rename' ? (step.newName as string) : null;
    if (this.byName.has(name)) return false;
    this.byName.delete(slot.name);
    slot.name = name;
    if (name !== null) this.byName.set(name, slot);
    return true;
  }

  finish(): TableShape {
    const attributes = this.slots.flatMap(({ attribute, name }) =>
      name === null ? [] : name === attribute.name ? attribute : { ...attribute, name },
    );
    return { ...this.table, attributes };
  }

  private restore(step: Step): void {
    if (this.slots.length > this.byName.size) this.slots = this.slots.filter(({ name }) => name !== null);
    const slot = { attribute: restoredBy(step), name: step.attribute };
    this.slots.splice(step.place as number, 0, slot);
    this.byName.set(slot.name, slot);
  }
}

const restoredBy = memoized(({ attribute, type, since = 0, lost }: Step): Attribute => {
  const nulls = constant(NULL, null);
  return { name: attribute as string, value: (type && widenedTo(nulls, type)) ?? nulls, since, lost };
});
