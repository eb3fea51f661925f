import { render } from '../generator/code.ts';
import type { Statement, Step } from '../generator/statement.ts';
import { ERASURES } from '../stored-subject.ts';
import type { FollowingSubject } from './following-subject.ts';
import { LOCAL_TABLES } from './programs.ts';

export const MEETINGS = {
  adaptedAfterReopening:
    'a view over a remote table is adapted, after that table evolved and the file was then reopened',
  adaptedAcrossKinds: 'a view over a remote table and a local one is adapted',
  adaptedAfterCopy: 'a view over a table that an evolution copied is adapted',
  redefinedBehind: 'a view over a remote table is redefined while events wait',
  evolvedBehind: 'a remote table under a view evolves while events wait',
  evolutionUndone: 'an evolution under a view is undone',
  redefinitionUndone: 'a redefinition over a remote table is undone',
  traced: 'a view over an evolved remote table is traced',
  subscribed: 'a subscriber follows a poll through an evolved remote table',
};

export type Counts = Map<string, number>;

/** Reducing a failure may leave a step that only moves the clock. */
export const firstWordsOf = ({ statements: [first] }: Step) => (first ? render(first.code) : '');

const evolvedBy = (text: string) => /^(?:rename|extend|contract|evolve main \{ add) <<(\w+)/.exec(text)?.[1];

/** Counts, from what one warehouse is given, the times that capabilities act on the same tables and views. */
export class Meetings {
  private readonly evolved = new Set<string>();
  private readonly copied = new Set<string>();
  private evolvedBeforeReopening = new Set<string>();
  private hasSubscribers = false;

  constructor(private readonly counts: Counts) {}

  /** To be called before the subject takes note of which events the step applied. */
  async note(step: Step, kept: readonly Statement[], subject: FollowingSubject): Promise<void> {
    const count = (meeting: string, happens: unknown) =>
      happens && this.counts.set(meeting, (this.counts.get(meeting) ?? 0) + 1);
    const isRemote = (table: string) => subject.remote.has(table);
    const underViews = [...subject.views.keys()].flatMap((view) => tablesUnder(view, subject));
    const isEvolvedRemote = (table: string) => isRemote(table) && this.evolved.has(table);
    const waits = !subject.isSettled && firstWordsOf(step) !== 'refresh';
    for (const statement of step.statements) {
      const text = render(statement.code);
      const table = evolvedBy(text);
      const view = /^(?:traceable )?view (\w+)/.exec(text)?.[1];
      const read = view ? tablesUnder(view, subject) : [];
      if (!kept.includes(statement)) {
        count(MEETINGS.evolutionUndone, underViews.includes(table));
        count(MEETINGS.redefinitionUndone, read.some(isRemote));
        continue;
      }
      const method = view && !step.isUnread ? await methodOf(view, subject) : undefined;
      const isAdapted = method && !['recompute', 'unchanged'].includes(method);
      count(
        MEETINGS.adaptedAfterReopening,
        isAdapted && read.some((it) => isRemote(it) && this.evolvedBeforeReopening.has(it)),
      );
      count(
        MEETINGS.adaptedAcrossKinds,
        isAdapted && read.some(isRemote) && read.some((it) => LOCAL_TABLES.includes(it)),
      );
      count(MEETINGS.adaptedAfterCopy, isAdapted && read.some((it) => this.copied.has(it)));
      count(MEETINGS.redefinedBehind, method && waits && read.some(isRemote));
      count(MEETINGS.evolvedBehind, waits && isRemote(table) && underViews.includes(table));
      count(MEETINGS.traced, /\btrace\b/.test(text) && tablesIn(text, subject).some(isEvolvedRemote));
      count(
        MEETINGS.subscribed,
        /^(poll|refresh)/.test(text) && !subject.isSettled && this.hasSubscribers && underViews.some(isEvolvedRemote),
      );
      if (table) this.evolved.add(table);
      if (text.startsWith('evolve')) this.copied.add(table);
    }
    const replacesHandle = step.interruption && !ERASURES.includes(step.interruption);
    if (replacesHandle && step.interruption !== 'take turns') this.evolvedBeforeReopening = new Set(this.evolved);
    if (replacesHandle) this.hasSubscribers = false;
    if (!step.isUnread && subject.isSettled) this.hasSubscribers = true;
  }
}

async function methodOf(name: string, { db }: FollowingSubject): Promise<string | undefined> {
  const [[method]] = await db.run('[a.method | a <- system.adaptations; a.view = name]', { name });
  return method;
}

function tablesUnder(view: string, subject: FollowingSubject): string[] {
  return subject.views.has(view) ? tablesIn(render(subject.views.get(view)), subject) : [];
}

function tablesIn(text: string, subject: FollowingSubject): string[] {
  return [...new Set(text.match(/\w+/g))].flatMap((name) =>
    subject.tables.has(name) ? name : tablesUnder(name, subject),
  );
}
