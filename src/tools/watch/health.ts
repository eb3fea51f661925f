import type { FollowHost } from '../../warehouse/following/host.ts';
import type { PublicationStatus } from '../../warehouse/publishing/publisher.ts';
import type { SourceStatus } from '../../warehouse/sources/status.ts';
import type { Warehouse } from '../../warehouse/warehouse.ts';

/** Anybody who can connect may see it, so it never has the text of an error. */
export interface Problem {
  readonly kind: 'source' | 'publication' | 'script' | 'warehouse';
  readonly name?: string;
  readonly state: 'failing' | 'starting';
}

/** Says how the service stands without reading the warehouse, so it never waits for a poll. */
export class Health {
  hasStarted = false;
  /** The errors for which the saved script does not run, and the warehouse cannot be read. */
  readonly failures = new Map<'script' | 'warehouse', unknown>();
  /** Whether the script that does not run differs from the one that last did. */
  isScriptEdited = false;

  constructor(readonly warehouse: Warehouse) {}

  /** The same host, which also notes whether the script runs and the warehouse can be read. */
  observing(host: FollowHost): FollowHost {
    return {
      ...host,
      ranAgain: (failure) => {
        this.isScriptEdited = failure?.isEdited ?? false;
        if (failure) this.failures.set('script', failure.error);
        else this.failures.delete('script');
      },
      read: async (work) => {
        try {
          const result = await host.read(work);
          this.failures.delete('warehouse');
          return result;
        } catch (error) {
          this.failures.set('warehouse', error);
          throw error;
        }
      },
    };
  }

  sources(): SourceStatus[] {
    return this.warehouse.database.sources.statuses.all();
  }

  /** Of the publications of one name, the one that stands worst speaks for all. */
  publications(): PublicationStatus[] {
    const rank = ({ state }: PublicationStatus) => ['current', 'behind', 'failing'].indexOf(state);
    const all = this.warehouse.publisher.statuses().sort((a, b) => rank(a) - rank(b));
    return [...new Map(all.map((it) => [it.name, it])).values()];
  }

  problems(): Problem[] {
    const failing = (kind: Problem['kind'], all: readonly { name: string; state: string }[]) =>
      all.filter(({ state }) => state === 'failing').map(({ name }): Problem => ({ kind, name, state: 'failing' }));
    const problems = [...failing('source', this.sources()), ...failing('publication', this.publications())];
    if (this.failures.has('script') || !this.hasStarted)
      problems.push({ kind: 'script', state: this.hasStarted ? 'failing' : 'starting' });
    if (this.failures.has('warehouse')) problems.push({ kind: 'warehouse', state: 'failing' });
    return problems;
  }
}
