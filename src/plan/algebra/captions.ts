// What a script calls a node and its columns. Captions are kept beside the nodes, so that they have no part in a node's
// name, by which state is shared and cached.

import type { CollectionType, StructType, Type } from '../../core/typed/type.ts';
import type { NormalForm } from './form.ts';
import type { Node } from './node.ts';
import { relationOf } from './scalar.ts';

export interface Caption {
  name?: string;
  readonly columns: (string | undefined)[];
}

export class Captions {
  private readonly byNode = new WeakMap<Node, Caption>();

  of(node: Node): Caption {
    let caption = this.byNode.get(node);
    if (!caption) {
      caption = { columns: [] };
      this.byNode.set(node, caption);
    }
    return caption;
  }

  /** Gives `name` to the column or the whole node that the form reads, if that is a node of `own` and has none yet. */
  name(form: NormalForm, name: string, own: ReadonlySet<Node>): void {
    if (form.op === 'column') {
      const node = relationOf(form.args[0]);
      if (node && own.has(node)) this.of(node).columns[form.index] ??= name;
    } else if (form.op === 'collection' && form.branches.length === 1) {
      const [{ atoms, conditions }] = form.branches;
      const node = atoms.length === 1 ? atoms[0].variable.relation : null;
      // A condition on the row alone leaves some rows out, where one with an outer row only picks a group.
      if (node && own.has(node) && conditions.every(({ variables }) => variables.length > 1))
        this.of(node).name ??= name;
    }
  }

  /** Names what the fields of the form read, at any depth. */
  nameFields(form: NormalForm, type: Type, own: ReadonlySet<Node>, seen = new Set<NormalForm>()): void {
    if (seen.has(form)) return;
    seen.add(form);
    if (form.op === 'collection')
      for (const { head } of form.branches) this.nameFields(head, (type as CollectionType).element, own, seen);
    if (form.op !== 'struct') return;
    const { names, fields } = type as StructType;
    for (const [i, field] of form.fields.entries()) {
      if (names) this.name(field, names[i], own);
      this.nameFields(field, fields[i], own, seen);
    }
  }

  /** `to` takes the place of `from`, with just the given columns of it. */
  carry(from: Node, to: Node, columns: readonly number[]): void {
    const caption = this.byNode.get(from);
    if (caption) this.byNode.set(to, { name: caption.name, columns: columns.map((index) => caption.columns[index]) });
  }
}

/** The captions that `let`s and the fields of records gave while plans were made. */
export const WRITTEN = new Captions();
