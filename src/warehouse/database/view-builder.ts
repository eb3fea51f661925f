import { interpretFunction } from '../../core/interpreter/interpret.ts';
import { struct } from '../../core/typed/build.ts';
import { keptViews, withGuards } from '../../core/typed/constraints.ts';
import { differencesOf } from '../../core/typed/histories.ts';
import type { ViewSchema } from '../../core/typed/schema.ts';
import type { Declarations } from '../../core/typed/statement.ts';
import { partsReadBy, withTime } from '../../core/typed/time.ts';
import { newVariable } from '../../core/typed/traverse.ts';
import { TIMESTAMP } from '../../core/typed/type.ts';
import type { Adaptation, Declared } from '../../engine/adaptation.ts';
import { remoteUnder } from '../remote/reads.ts';
import { type RemoteViews, viewsReadBy } from '../remote/views.ts';
import type { PartsAt } from '../tables/clock.ts';
import type { Database } from './database.ts';
import { neededAmong } from './history.ts';

/** Hands new views to the engine, each with the former views that it may be adapted from and the remote rows that it needs. */
export class ViewBuilder {
  constructor(private readonly database: Database) {}

  /**
   * Builds the views of a statement whose declarations have just replaced those `before` it. Gives a promise only if
   * they may need rows of remote tables.
   */
  declareViews(
    views: readonly ViewSchema[],
    before: Declarations,
    redefined: readonly string[] = [],
  ): void | Promise<void> {
    if (views.length === 0) return;
    const { declarations, histories } = this.database;
    const needed = neededAmong(views, declarations.views).flatMap(withGuards);
    return this.keep([...needed, ...histories.differencesOver(views)], before, redefined);
  }

  /** Comes after a run's statements, and builds the differences of the histories whose declarations those have changed. */
  declareDifferences(): void | Promise<void> {
    const { declarations, committed, history } = this.database;
    const isKept = (it: ViewSchema) => history.latest(it.name) === it || keptViews(committed).get(it.name) === it;
    const fresh = differencesOf(declarations).filter((it) => !isKept(it));
    if (fresh.length > 0) return this.keep(fresh, declarations, []);
  }

  private keep(
    needed: readonly ViewSchema[],
    before: Declarations,
    redefined: readonly string[],
  ): void | Promise<void> {
    const { state, history, remote, unstored } = this.database;
    state.resume();
    for (const view of needed) unstored.noteDeclared(view);
    const declared = needed.map((view): Declared => {
      const latest = history.latest(view.name);
      const relatives = latest || view.guards || view.feeds ? [] : history.relativesOf(view, before.views);
      const former = latest && remote.isFilled(latest) ? latest : null;
      const replaces = !!former && this.database.canSpare(former);
      const replacesFeeds = !this.database.hasUndoPoint;
      return { view, former, replaces, replacesFeeds, relatives: relatives.filter((other) => remote.isFilled(other)) };
    });
    const note = (adaptations: readonly (Adaptation | null)[]) => {
      const names = new Set(redefined);
      for (const [i, it] of declared.entries()) {
        this.database.noteMade(it.view);
        history.noteBuilt(it, adaptations[i], names.has(it.view.name));
      }
    };
    const isRemote = (view: ViewSchema) =>
      [view, history.latest(view.name) ?? view].some((it) => remoteUnder(it.definition).length > 0);
    return needed.some(isRemote) ? this.buildOverRemote(declared, note) : note(this.build(declared));
  }

  /** Fetches what unfilled views lack, and starts keeping them. Each must come after those that it reads. */
  fill(views: readonly ViewSchema[]): Promise<void> {
    const { remote, committed, loader } = this.database;
    // The other unfilled views are found first, so that none of them comes to rely on what may yet be undone.
    remote.unfilledAmong(keptViews(committed).values());
    for (const view of views) {
      loader?.forget(view);
      this.database.noteMade(view);
      this.database.noteMade({ undo: () => remote.markUnfilled(view) });
    }
    const declared = views.map((view) => ({ view, former: null, relatives: [] }));
    return this.buildOverRemote(declared, () => {});
  }

  private build(declared: readonly Declared[]): (Adaptation | null)[] {
    const { clock, loader, unstored, interprets, keeper } = this.database;
    const seen = timeAsSeenBy(declared.map(({ view }) => view));
    if (seen) clock.demand(seen);
    if (seen && clock.isBehind) {
      loader?.loadForTick();
      this.database.moveClock();
    }
    for (const { view, former, relatives } of declared) {
      for (const needed of [...(former ? [former] : relatives), view, ...viewsReadBy(view.definition)])
        loader?.loadView(needed);
    }
    return unstored.deciding(interprets ? [] : declared, () => keeper.declareViews(declared));
  }

  /** What the former definitions needed is let go of last, since the new ones are derived from them. */
  private async buildOverRemote(declared: Declared[], note: (all: (Adaptation | null)[]) => void): Promise<void> {
    const { remote, sources, standIns, interprets } = this.database;
    const filled: Awaited<ReturnType<RemoteViews['fill']>>[] = [];
    await sources.fetching(async (source) => {
      for (const { view } of declared) filled.push(await remote.fill(view, source));
    });
    const described = (it: Adaptation | null, i: number) =>
      it && { ...(interprets ? it : remote.withMethodAsWritten(declared[i], it)), shipped: filled[i].shipped };
    note(this.build(declared).map(described));
    const parts = new Map(declared.map(({ view }, i) => [view.name, filled[i].parts]));
    standIns.retain((part) => parts.get(part.view)?.includes(part) ?? true);
  }
}

/** Null if none of the views reads the time. */
export function timeAsSeenBy(views: readonly ViewSchema[]): PartsAt | null {
  const time = newVariable('now', TIMESTAMP);
  const parts = partsReadBy(views).map((part) => withTime(part, time));
  return parts.length > 0 ? interpretFunction(time, struct(parts)) : null;
}
