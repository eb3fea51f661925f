// Carries out the catalog's publications.
//
// A view is followed from before a commit's first change, and its table is told the mark that the changes start from. If
// the destination has another, for whatever reason, it is given the whole view and writes the difference. So nothing about
// publishing is stored in the warehouse, and a kill at any moment loses nothing and repeats nothing.

import { realpathSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import type { Source } from '../../core/typed/schema.ts';
import { sortBag } from '../../core/values/collections.ts';
import type { Value } from '../../core/values/value.ts';
import { orNull } from '../../io/errors.ts';
import { isDatabase, locate, memberOf, showTarget } from '../../io/location.ts';
import { copiesOf } from '../../language/checker/catalog/publications.ts';
import type { Catalog } from '../../language/checker/script.ts';
import { errorText } from '../notices.ts';
import type { Host } from './host.ts';
import { Outlet } from './outlet.ts';
import { PublishedView } from './published-view.ts';

/** A row of `system.publications`. */
export interface PublicationStatus {
  /** The view or table. A published schema has a row for each of its tables. */
  readonly name: string;
  /** As the script has it. */
  readonly destination: string;
  readonly table: string;
  /** It is `behind` until this process knows that the table has the last commit. */
  readonly state: 'current' | 'behind' | 'failing';
  /** The id of the stored commit that the table has. */
  readonly position: string | null;
  /** By `Date.now()`: when this process last wrote rows. */
  readonly lastWritten: number | null;
  readonly error: string | null;
}

export class Publisher {
  /** By where they write. */
  private readonly outlets = new Map<string, Outlet>();
  private readonly closing = new Set<Promise<void>>();
  private planned: Catalog | null = null;
  private starting: Promise<void> | null = null;
  /** Why the warehouse could not be read, to see what is published. */
  private error: string | null = null;
  private isClosed = false;
  /** A process that has only read the warehouse leaves the destinations alone. */
  private isActive = false;

  constructor(
    private readonly host: Host,
    /** Otherwise it writes only when it is flushed. */
    private readonly isEager: boolean,
  ) {}

  /** Whether nothing is published, and nothing is left of what was. */
  get isIdle(): boolean {
    return this.host.catalog().publications.length === 0 && this.outlets.size === 0;
  }

  get isOutdated(): boolean {
    return !this.isIdle && this.planned !== this.host.catalog();
  }

  /** Comes before a transaction's first change. A view that cannot be followed fails when it is written, and holds up no commit. */
  beforeChanges(): void {
    this.isActive = true;
    this.plan();
    if (this.outlets.size === 0) return;
    for (const outlet of this.outlets.values()) for (const view of outlet.views) orNull(() => view.follow());
  }

  /** Comes after a transaction. Changed rows announce themselves, but changed declarations do not. */
  afterTransaction(): void {
    if (this.isEager && this.isActive && this.isOutdated) void this.start();
  }

  /** From now on it publishes, even if nothing is written. */
  activate(): void {
    this.isActive = true;
    this.afterTransaction();
  }

  plan(): void {
    if (!this.isOutdated || this.isClosed) return;
    const catalog = this.host.catalog();
    this.planned = catalog;
    const wanted = new Map<Outlet, PublishedView[]>();
    for (const publication of catalog.publications) {
      const { target } = publication;
      const place = placeOf(target);
      const outlet = this.outlets.get(place) ?? new Outlet(this.host, this, { ...target, options: {} }, this.isEager);
      const views = wanted.get(outlet) ?? [];
      this.outlets.set(place, outlet);
      wanted.set(outlet, views);
      for (const { of, table } of copiesOf(catalog, publication)) {
        if (views.some(isCopy(of, table))) continue;
        const view = outlet.views.find(isCopy(of, table)) ?? new PublishedView(this.host, of, table, outlet.wake);
        view.overwrite = target.options.overwrite === true;
        view.forgetShape();
        views.push(view);
      }
    }
    for (const [place, outlet] of this.outlets) {
      const views = wanted.get(outlet) ?? [];
      for (const view of outlet.views) if (!views.includes(view)) view.close();
      outlet.views = views;
      if (views.length > 0) outlet.retry();
      else this.retire(place, outlet);
    }
  }

  /** Makes one attempt to bring every table up to date, and says whether all are. */
  async flush(): Promise<boolean> {
    if (!this.isActive) return true;
    await this.starting;
    if (this.isOutdated) await this.start();
    const outlets = [...this.outlets.values()];
    await Promise.all(outlets.map((outlet) => outlet.flush()));
    return this.error === null && outlets.every(({ error, views }) => error === null || views.length === 0);
  }

  /** Whether only a `survey` can tell how the publications stand, since nothing is published in the background. */
  get needsSurvey(): boolean {
    return !this.isEager && this.host.catalog().publications.length > 0;
  }

  /** Flushes, even if nothing has been written. No run may hold the warehouse. */
  async survey(): Promise<void> {
    this.activate();
    await this.flush();
  }

  async close(): Promise<void> {
    if (this.isClosed) return;
    this.isClosed = true;
    await Promise.all([...this.closing, ...Array.from(this.outlets.values(), (outlet) => outlet.close())]);
  }

  statuses(catalog = this.host.catalog()): PublicationStatus[] {
    return catalog.publications.flatMap((publication) => {
      const outlet = this.outlets.get(placeOf(publication.target));
      return copiesOf(catalog, publication).map(({ of: name, table }): PublicationStatus => {
        const view = outlet?.views.find(isCopy(name, table));
        const error = (view && outlet?.error) ?? this.error;
        return {
          name,
          destination: showTarget(publication.target),
          table,
          state: error ? 'failing' : !view || view.isBehind || this.isOutdated ? 'behind' : 'current',
          position: view?.position?.toString() ?? null,
          lastWritten: view?.lastWritten ?? null,
          error,
        };
      });
    });
  }

  /** The rows of `system.publications`. */
  describe(catalog: Catalog): Value {
    return sortBag(
      this.statuses(catalog).map(({ name, destination, table, state, position, lastWritten, error }) => {
        return [name, destination, table, state, position, lastWritten && lastWritten * 1000, error];
      }),
    );
  }

  private start(): Promise<void> {
    this.starting ??= this.readPlan().finally(() => {
      this.starting = null;
    });
    return this.starting;
  }

  private async readPlan(): Promise<void> {
    // The transaction that has changed the catalog is still ending.
    await null;
    try {
      if (!this.isClosed) await this.host.read(() => this.beforeChanges());
      this.error = null;
    } catch (error) {
      const isNew = this.error !== errorText(error);
      this.error = errorText(error);
      if (isNew && !this.isClosed) this.host.database.notices.tell(`cannot publish: ${this.error}`);
    }
  }

  private retire(place: string, outlet: Outlet): void {
    this.outlets.delete(place);
    const closed = outlet.close().then(() => {
      this.closing.delete(closed);
      outlet.report();
    });
    this.closing.add(closed);
  }
}

function isCopy(name: string, table: string): (view: PublishedView) => boolean {
  return (view) => view.name === name && view.tableName === table;
}

/** Equal for two spellings of one file, and for two variables with one URL. It may hold a password. */
function placeOf(target: Source): string {
  const location = orNull(() => locate(target));
  if (location === null) return `env ${target.path}`;
  if (isDatabase(target)) return location;
  const file = resolve(target.folder, location, memberOf(target) ?? '');
  return resolve(orNull(() => realpathSync(dirname(file))) ?? dirname(file), basename(file));
}
