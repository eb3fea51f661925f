// Compares the failures of tests before and after each commit. A commit looks only at the tests over the tables that it
// has changed, and reads one number for each. A test that is asleep in a file is not known here.
//
// Time alone may make a blocking test fail, and nothing can refuse that. The test then refuses the runs that change what
// it reads, or declare it again, unless they leave it with fewer failures: so it can be mended in steps.

import { rowCount, showValue } from '../../core/conversions/show.ts';
import { CLOCK, type TableSchema, type ViewSchema } from '../../core/typed/schema.ts';
import type { Counter } from '../../core/typed/tests.ts';
import { isCollection, showName, type Type } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import { Ends, type EntryOrder } from '../../core/values/sorting.ts';
import type { Value } from '../../core/values/value.ts';
import type { Made, Store } from './store.ts';

const OFFENDERS_SHOWN = 5;
const NO_COUNTERS: readonly Counter[] = [];

/** As the id of a test's input, it stands for all hidden tables, which hold what is kept of remote ones. */
export const HIDDEN = CLOCK.id - 1;

/** The first offending rows of a test, and how many there are. */
export interface Offenders {
  readonly count: number;
  readonly first: readonly Value[];
  readonly type: Type;
}

/** `sortInto` gives the rows, which need not all be held. */
export function firstOffenders(
  type: Type,
  sortInto: (sorterFor: (order: EntryOrder) => Ends) => Ends | readonly Value[],
): Offenders {
  const rows = sortInto((order) => new Ends(order, OFFENDERS_SHOWN));
  return { count: rows.length, first: (rows instanceof Ends ? rows.elements() : rows).slice(0, OFFENDERS_SHOWN), type };
}

export function offenderLines({ count, first, type }: Offenders): string[] {
  return [...first.map((row) => showValue(row, type)), ...(count > first.length ? ['…'] : [])];
}

export class FailedTest extends Failure {
  constructor(
    readonly test: ViewSchema,
    offenders: Offenders | null,
  ) {
    const rows = offenders && `: found ${[rowCount(offenders.count), ...offenderLines(offenders)].join('\n  ')}`;
    const hint = 'nothing was committed: mend the rows, or change or drop the test';
    super('failed-test', `the blocking test \`${test.name}\` fails${rows ?? ''}`, hint);
  }
}

interface Watched {
  readonly counter: Counter;
  /** The ids of the tables under it, the clock's included. */
  readonly inputs: readonly number[];
  /** At the last commit and the present time. */
  failures: number;
}

/** A test that has more failures than it had. */
export interface Worsening {
  readonly test: ViewSchema;
  readonly before: number;
  readonly after: number;
}

export function showWorsening({ test, before, after }: Worsening): string {
  const failures = `has ${after === 1 ? '1 failure' : `${after} failures`}${before > 0 ? `, up from ${before}` : ''}`;
  const subject = `${test.test === 'blocking' ? 'blocking ' : ''}test ${showName(test.name)}`;
  return `${subject} ${isCollection(test.definition.type) ? failures : 'fails'}`;
}

export class Tests {
  private readonly watched = new Map<ViewSchema, Watched>();
  private readonly byInput = new Map<number, Set<Watched>>();
  /** The tests that the run declares just as they are. */
  readonly restated = new Set<string>();
  /** What the commit that was last checked would leave. */
  private readonly staged = new Map<Watched, Worsening>();
  /** By name, the tests whose numbers have changed since users were last told. */
  private readonly untold = new Map<string, Worsening>();

  constructor(private readonly store: Store) {}

  /** Takes a committed test that has begun to run. Its tables must be as they were committed. */
  watch(counter: Counter): void {
    this.add({ counter, inputs: this.store.tablesUnder(counter), failures: this.count(counter) });
  }

  forget(counter: ViewSchema): void {
    const watched = this.watched.get(counter);
    for (const id of watched?.inputs ?? []) this.byInput.get(id)?.delete(watched as Watched);
    this.watched.delete(counter);
  }

  /** Takes in another process's changes to these tables. That process has reported what they did. */
  catchUp(changed: readonly TableSchema[]): void {
    for (const watched of this.unwrittenOver(changed.map((table) => this.idOf(table))))
      watched.failures = this.count(watched.counter);
  }

  /** Comes after the clock has moved. */
  passTime(): void {
    if (!this.byInput.get(CLOCK.id)?.size) return;
    for (const watched of this.unwrittenOver([CLOCK.id])) {
      const after = this.count(watched.counter);
      this.settle(watched, { test: watched.counter.counts, before: watched.failures, after });
    }
  }

  /** Fails if a blocking test refuses the commit. `built` is all that the run has made. */
  checkCommit(built: readonly Made[]): void {
    const made = built.length > 0 ? this.countersAmong(built) : NO_COUNTERS;
    if (this.watched.size === 0 && made.length === 0) return;
    const { store, staged } = this;
    if (staged.size > 0) staged.clear();
    const atStake = this.over(this.changedInputs());
    for (const watched of this.restated.size > 0 ? (this.byInput.get(CLOCK.id) ?? []) : [])
      if (this.restated.has(watched.counter.counts.name)) atStake.add(watched);
    const refused: ViewSchema[] = [];
    const stage = (watched: Watched, former: ViewSchema | undefined) => {
      const [test, before, after] = [watched.counter.counts, watched.failures, this.count(watched.counter)];
      if (test !== former || after !== before) staged.set(watched, { test, before, after });
      const mends = former?.test === 'blocking' && after < before;
      if (test.test === 'blocking' && after > 0 && !mends) refused.push(test);
    };
    for (const watched of atStake) {
      const test = watched.counter.counts;
      if (!store.declaresAnything || store.declarations.views.get(test.name) === test) stage(watched, test);
    }
    for (const counter of made) {
      const former = store.committed.views.get(counter.counts.name);
      const failures = former?.test ? this.committedFailures(former) : 0;
      stage({ counter, inputs: store.tablesUnder(counter), failures }, former === counter.counts ? undefined : former);
    }
    if (refused.length === 0) return;
    const [first] = refused.sort((a, b) => (a.name < b.name ? -1 : 1));
    throw new FailedTest(first, store.offendersOf(first));
  }

  /** The tests that the commit that was last checked would make worse. */
  worsenings(): Worsening[] {
    return worseAmong(this.staged.values());
  }

  commit(): void {
    if (this.staged.size === 0 && this.restated.size === 0) return;
    for (const [watched, change] of this.staged) {
      if (!this.watched.has(watched.counter)) this.add(watched);
      this.settle(watched, change);
    }
    this.discard();
  }

  discard(): void {
    this.staged.clear();
    this.restated.clear();
  }

  /** Tells of the tests that have become worse since the last call. What time broke and a run then mended is left out. */
  announce(report: (line: string, warning: string) => void): void {
    if (this.untold.size === 0) return;
    const worse = worseAmong(this.untold.values());
    this.untold.clear();
    for (const it of worse)
      if (this.store.committed.views.get(it.test.name)?.test) report(`The ${showWorsening(it)}.`, 'failed-test');
  }

  /** The counters of the tests in force. */
  private countersAmong(built: readonly Made[]): Counter[] {
    const { store } = this;
    const tests = built.flatMap((thing) => ('counts' in thing && thing.counts) || []);
    return tests.flatMap((test) => (store.declarations.views.get(test.name) === test && store.counterOf(test)) || []);
  }

  private add(watched: Watched): void {
    this.forget(watched.counter);
    this.watched.set(watched.counter, watched);
    for (const id of watched.inputs) this.byInput.set(id, (this.byInput.get(id) ?? new Set<Watched>()).add(watched));
  }

  private settle(watched: Watched, { test, before, after }: Worsening): void {
    watched.failures = after;
    const earlier = this.untold.get(test.name);
    if (earlier || after > before)
      this.untold.set(test.name, { test, before: Math.min(before, earlier?.before ?? before), after });
  }

  private over(inputs: readonly number[]): Set<Watched> {
    const found = new Set<Watched>();
    for (const id of inputs) for (const watched of this.byInput.get(id) ?? []) found.add(watched);
    return found;
  }

  /** Loading may replay a log or move the clock within a run. That concerns no test over what the run has written. */
  private unwrittenOver(inputs: readonly number[]): Set<Watched> {
    const found = this.over(inputs);
    if (found.size > 0) for (const watched of this.over(this.changedInputs())) found.delete(watched);
    return found;
  }

  private changedInputs(): number[] {
    return this.store.written.filter(({ rows }) => rows.mark > 0).map(({ schema }) => this.idOf(schema));
  }

  private idOf({ id }: TableSchema): number {
    return this.byInput.has(HIDDEN) && this.store.hidden?.all.some((table) => table.id === id) ? HIDDEN : id;
  }

  /** A test that is not watched is asleep, and so none of its tables has changed. */
  private committedFailures(test: ViewSchema): number {
    const counter = this.store.counterOf(test);
    if (!counter) return 0;
    return this.watched.get(counter)?.failures ?? Number(this.store.valueOfView(counter));
  }

  private count(counter: Counter): number {
    const { keeper, state } = this.store;
    state.settle();
    return keeper.storesNothing(counter) ? 0 : Number(keeper.valueOfView(counter));
  }
}

function worseAmong(changes: Iterable<Worsening>): Worsening[] {
  return [...changes]
    .filter(({ before, after }) => after > before)
    .sort((a, b) => (a.test.name < b.test.name ? -1 : 1));
}
