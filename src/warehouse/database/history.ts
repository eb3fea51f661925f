import { Map as PersistentMap } from 'immutable';
import { keptViews } from '../../core/typed/constraints.ts';
import type { ViewSchema } from '../../core/typed/schema.ts';
import { directReads, inputsOf } from '../../core/typed/view-facts.ts';
import type { Adaptation, Declared } from '../../engine/adaptation.ts';
import type { Store } from '../tables/store.ts';

const RELATIVES_OFFERED = 4;

/** A view's latest redefinition or, if it has had none, its start from another view. */
export interface LatestAdaptation extends Adaptation {
  readonly isRedefinition: boolean;
}

export type Adaptations = PersistentMap<string, LatestAdaptation>;

/** What has become of each view's name, and which views a new one may start from. It is undone with the run. */
export class ViewHistory {
  adaptations: Adaptations = PersistentMap();
  committedAdaptations = this.adaptations;
  /** How each view that was built in this process got its contents, even if it was only checked again. */
  readonly howBuilt = new WeakMap<ViewSchema, Adaptation>();
  /** For each name, the view last built since the commit; null once it is dropped. */
  private built = PersistentMap<string, ViewSchema | null>();
  /** The views that read the same tables and views, oldest first. Some may have gone. It is made when first needed. */
  private families: Map<string, ViewSchema[]> | null = null;

  constructor(private readonly store: Pick<Store, 'committed' | 'noteMade'>) {}

  /** The view or guard that was last built under the name. It is still maintained, even if it is no longer in force. */
  latest(name: string): ViewSchema | null {
    return this.built.get(name, keptViews(this.store.committed).get(name) ?? null);
  }

  /** A few views in force that directly read the same tables and views as this one, the latest first. */
  relativesOf(view: ViewSchema, inForce: ReadonlyMap<string, ViewSchema>): ViewSchema[] {
    const family = this.familyOf(view);
    const found: ViewSchema[] = [];
    for (let i = family.length - 1; i >= 0 && found.length < RELATIVES_OFFERED; i--)
      if (inForce.get(family[i].name) === family[i]) found.push(family[i]);
    return found;
  }

  /** `isRedefined` is false for a view that was only checked again, because something that it reads has changed. */
  noteBuilt({ view, former }: Declared, adaptation: Adaptation | null, isRedefined: boolean): void {
    const built = this.built.set(view.name, view);
    let { adaptations } = this;
    if (!view.guards && !view.feeds) {
      const family = this.familyOf(view);
      family.push(view);
      this.store.noteMade({ undo: () => void family.pop() });
      if (adaptation) this.howBuilt.set(view, adaptation);
      const latest = adaptation && { ...adaptation, isRedefinition: !!former };
      if (!former || isRedefined)
        adaptations = latest ? adaptations.set(view.name, latest) : adaptations.delete(view.name);
    }
    this.update(adaptations, built);
  }

  noteUnchanged(name: string): void {
    const { method, origin, isRedefinition, read = [], steps = [], shipped } = this.adaptations.get(name) ?? {};
    const isNoted = method === 'unchanged' && origin === name && isRedefinition && read.length + steps.length === 0;
    if (isNoted && !shipped) return;
    const adaptation = { method: 'unchanged', origin: name, read: [], steps: [], isRedefinition: true };
    this.update(this.adaptations.set(name, adaptation), this.built);
  }

  noteDropped(name: string): void {
    this.update(this.adaptations.delete(name), this.built.set(name, null));
  }

  /** Starts from a commit, of this process or another, that has left these adaptations. */
  reset(adaptations = this.adaptations): void {
    const { views } = this.store.committed;
    const gone = [...adaptations.keys()].filter((name) => !views.has(name));
    this.adaptations = gone.length > 0 ? adaptations.deleteAll(gone) : adaptations;
    this.committedAdaptations = this.adaptations;
    this.built = this.built.clear();
    this.families = null;
  }

  private update(adaptations: Adaptations, built: ViewHistory['built']): void {
    const before = [this.adaptations, this.built] as const;
    this.store.noteMade({ undo: () => ([this.adaptations, this.built] = before) });
    [this.adaptations, this.built] = [adaptations, built];
  }

  private familyOf(view: ViewSchema): ViewSchema[] {
    if (!this.families) {
      this.families = new Map();
      for (const committed of this.store.committed.views.values()) this.familyOf(committed).push(committed);
    }
    const signature = inputsOf(view);
    const family = this.families.get(signature) ?? [];
    if (signature) this.families.set(signature, family);
    return family;
  }
}

/** Leaves out the views that a later one replaces, unless another reads them. The order stays as it is. */
export function neededAmong(views: readonly ViewSchema[], inForce: ReadonlyMap<string, ViewSchema>): ViewSchema[] {
  const needed = new Set(views.filter((view) => inForce.get(view.name) === view));
  if (needed.size < views.length) {
    for (const view of needed) for (const read of directReads(view)) if (read.kind === 'view') needed.add(read.view);
  }
  return views.filter((view) => needed.has(view));
}
