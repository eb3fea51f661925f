import { Map as PersistentMap } from 'immutable';
import { deferredOrderedMap } from '../../language/checker/catalog/deferred-maps.ts';
import type { Adaptations, LatestAdaptation } from '../database/history.ts';
import type { WarehouseFile } from './file.ts';

const PART = 'adaptations';

type Saved = readonly [view: string, isRedefinition: boolean, method: string, origin: string, ...Details];
type Details = readonly [read: LatestAdaptation['read'], steps: LatestAdaptation['steps'], shipped?: number];

/**
 * The part of the head that says how views got their contents. A run that only finds views unchanged takes no lock, so
 * its entries are deferred until the next write, or until the warehouse is closed.
 */
export class AdaptationsPart {
  /** What the file had when it was last read or written. */
  private stored: Adaptations = PersistentMap();
  /** The stored ones, with what is deferred. */
  private wanted = this.stored;

  constructor(private readonly file: WarehouseFile) {}

  get isBehind(): boolean {
    return this.changesIn(this.wanted).size > 0;
  }

  defer(adaptations: Adaptations): void {
    this.wanted = adaptations;
  }

  /** Gives the stored adaptations with the deferred ones. Where another process has stored a newer one, that wins. */
  read(): Adaptations {
    const saved = this.file.part(PART, []) as readonly Saved[];
    const stored: Adaptations = deferredOrderedMap(
      new Map(
        saved.map(([view, isRedefinition, method, origin, read, steps, shipped]) => [
          view,
          { isRedefinition, method, origin, read, steps, shipped },
        ]),
      ),
    );
    const deferred = this.changesIn(this.wanted).filter((_, view) => agree(stored.get(view), this.stored.get(view)));
    this.stored = stored;
    this.wanted = deferred.size > 0 ? stored.merge(deferred) : stored;
    return this.wanted;
  }

  /** Writes the part unless the file has the same already, and says whether it did. */
  write(adaptations: Adaptations): boolean {
    if (adaptations.size === this.stored.size && this.changesIn(adaptations).size === 0) return false;
    const value = Array.from(adaptations, ([view, adaptation]) => [view, ...fieldsOf(adaptation)]);
    this.file.writePart(PART, value);
    return true;
  }

  writeDeferred(): boolean {
    return this.write(this.read());
  }

  /** What was written has been committed. */
  confirm(adaptations: Adaptations): void {
    this.stored = this.wanted = adaptations;
  }

  private changesIn(adaptations: Adaptations): Adaptations {
    if (adaptations === this.stored) return PersistentMap();
    return adaptations.filter((adaptation, view) => !agree(adaptation, this.stored.get(view)));
  }
}

function fieldsOf({ isRedefinition, method, origin, read, steps, shipped = 0 }: LatestAdaptation) {
  return [isRedefinition, method, origin, read, steps, shipped] as const;
}

function agree(a: LatestAdaptation | undefined, b: LatestAdaptation | undefined): boolean {
  return a === b || (!!a && !!b && JSON.stringify(fieldsOf(a)) === JSON.stringify(fieldsOf(b)));
}
