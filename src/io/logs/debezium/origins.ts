// Noticing repeated snapshots. A connector that takes a snapshot again sends every row once more, at a new position, so
// it looks like no replay. An origin is one of the source's tables; several may feed one table of ours. Each has a stage:
//
//     r r r        u d c        r r           u
//     first        streaming    later         streaming
//
// The start and end of a `later` snapshot become boundaries, so that a fold can tell which rows it has left out.
//
// Snapshots are told apart by `source.snapshot`, by their position, and by the streamed events between them. One that
// follows an interrupted first snapshot, whose first row was marked, replaces the rows.

import type { TableSchema } from '../../../core/typed/schema.ts';
import { Failure } from '../../../core/values/failure.ts';
import { showTable } from './changes.ts';
import type { Boundary, Effect } from './effects.ts';
import { type ChangeEvent, scalarText } from './events.ts';
import { Omissions } from './omissions.ts';
import type { SourcePosition } from './replays.ts';

interface Origin {
  /** In its `first` snapshot, in a `later` one, or `streaming`. It is `filling` if it began with an incremental one. */
  readonly stage: 'first' | 'later' | 'streaming' | 'filling';
  /** The source position of its latest snapshot. */
  readonly position?: string;
  /** The `source.ts_ms` of its first row, which is all that tells snapshots apart where they have no position. */
  readonly began?: string;
  /** That snapshot marked its first row, so it will mark its last. */
  readonly isMarked?: boolean;
  /** Its rows have been seen to share their position, so that another position is another snapshot. */
  readonly isSteady?: boolean;
  /** When it was read. It may already hold the changes that were made before then and are streamed after it. */
  readonly time?: number;
}

/** The origins with an event since they were last emptied, by the JSON of database, schema and table. It is immutable. */
export type Stages = Readonly<Record<string, Origin>>;

const OPENING_MARKS: readonly unknown[] = ['first', 'first_in_data_collection'];
/** The only row of a table has one of these too. */
const CLOSING_MARKS: readonly unknown[] = ['last', 'last_in_data_collection'];

export class Origins {
  /** The origin of the last event that was taken. */
  name = '';
  private named: ChangeEvent | undefined;
  /** The origins in a snapshot whose end only another table's event may show. */
  private unmarked: string[];
  private readonly omissions = new Omissions();

  /** Boundaries go to `emit`. */
  constructor(
    private readonly table: TableSchema,
    public stages: Stages,
    private readonly emit: (effect: Effect) => void,
  ) {
    this.unmarked = unmarkedIn(stages);
    for (const [name, { position }] of Object.entries(stages)) this.omissions.cover(name, position);
  }

  /** Call it for an event of another table, which may show that a snapshot has ended. */
  pass(event: ChangeEvent, position: SourcePosition | null): void {
    const isLast = event.source.snapshot === 'last';
    if (event.op === 'r' && !event.isIncremental) this.omissions.pass(event);
    if (isLast) this.markOmitted(event, position?.join());
    if (this.unmarked.length === 0 || (event.op === 'r' && !isLast)) return;
    for (const name of this.unmarked) {
      const origin = this.stages[name];
      if ((origin.stage === 'first' && !isLast) || JSON.parse(name)[0] !== partsOf(event)[0]) continue;
      // In a file of several topics, more rows of the same snapshot may follow.
      if (origin.stage === 'first' && origin.position) this.set(name, { ...origin, isSteady: true });
      else this.close(name, event);
    }
  }

  /** Call it for an event of the table, before its change. True if the table may hold its new row already. */
  take(event: ChangeEvent, position: SourcePosition | null): boolean {
    const name = this.nameOf(event);
    const origin: Origin | undefined = this.stages[name];
    if (event.op === 'r') {
      return event.isIncremental ? this.takeIncremental(origin, event) : this.takeRead(origin, event, position?.join());
    }
    if (!origin) this.set(name, { stage: 'streaming' });
    else if (origin.stage === 'first' || origin.stage === 'later') this.close(name, event);
    const { ts_ms: time } = event.source;
    return this.table.key.length > 0 && typeof time === 'number' && time < (origin?.time ?? 0);
  }

  /** Call it for an event of the table, after its change. */
  finish(event: ChangeEvent): void {
    if (event.op !== 'r' || !CLOSING_MARKS.includes(event.source.snapshot)) return;
    this.stages = { ...this.stages, [this.name]: { ...this.stages[this.name], time: timeOf(event) } };
    this.close(this.name, event);
    if (event.source.snapshot === 'last') this.omissions.endSnapshot();
  }

  /** True if the truncation is of every origin. Otherwise it clears those that it is of. */
  truncate(event: ChangeEvent): boolean {
    const parts = partsOf(event);
    const isSpared = (name: string) =>
      (JSON.parse(name) as unknown[]).some((part, i) => part !== null && parts[i] !== null && part !== parts[i]);
    const names = Object.keys(this.stages);
    const isOfAll = !names.some(isSpared);
    if (!isOfAll) for (const name of names) if (!isSpared(name)) this.mark('cleared', name, event);
    this.stages = Object.fromEntries(Object.entries(this.stages).filter(([name]) => isSpared(name)));
    this.unmarked = unmarkedIn(this.stages);
    return isOfAll;
  }

  /** `event` is the last row of a snapshot. */
  private markOmitted(event: ChangeEvent, position: string | undefined): void {
    const { omissions, table } = this;
    for (const name of table.source?.options.snapshots === 'partial' ? [] : Object.keys(this.stages)) {
      if (JSON.parse(name)[0] === partsOf(event)[0] && omissions.lacks(name, position))
        this.mark(omissions.isRepeat ? 'omitted' : 'unseen', name, event);
    }
    omissions.endSnapshot();
  }

  private takeIncremental(origin: Origin | undefined, event: ChangeEvent): boolean {
    if (!origin) this.set(this.name, { stage: 'filling' });
    else if (origin.stage !== 'filling' && this.table.key.length === 0) throw this.wouldDouble(event);
    return true;
  }

  private takeRead(origin: Origin | undefined, event: ChangeEvent, position: string | undefined): boolean {
    const { name, table } = this;
    this.omissions.take(name);
    const mark = event.source.snapshot;
    const isMarked = OPENING_MARKS.includes(mark);
    const hasKey = table.key.length > 0;
    const began = position ? undefined : scalarText(event.source.ts_ms);
    const start = (stage: Origin['stage']) => {
      this.omissions.cover(name, position);
      this.set(name, { stage, position, began, isMarked, time: timeOf(event) });
    };
    if (!origin) {
      start('first');
      return false;
    }
    const isOpen = origin.stage === 'first' || origin.stage === 'later';
    const hasMoved = position !== origin.position;
    if (isOpen && !isMarked && !(hasMoved && origin.isSteady)) {
      if (position && !hasMoved && !origin.isSteady) this.set(name, { ...origin, isSteady: true });
      const isSame = !hasMoved && began === origin.began && !!(position ?? began);
      return origin.stage === 'later' || (!origin.isMarked && (hasKey || !isSame));
    }
    // At one position the source has one set of rows, so this is the same snapshot, repeated or out of order.
    if (hasKey && position && !hasMoved) return true;
    const { snapshots } = table.source?.options ?? {};
    const wasInterrupted = origin.stage === 'first' && origin.isMarked;
    if (wasInterrupted || (!hasKey && snapshots === 'whole')) {
      this.mark('cleared', name, event);
      start('first');
      return false;
    }
    if (!hasKey) throw this.wouldDouble(event);
    const mayBeWhole = snapshots === undefined ? mark != null || position !== undefined : snapshots === 'whole';
    if (mayBeWhole) this.mark('begins', name, event);
    start(mayBeWhole ? 'later' : 'streaming');
    return true;
  }

  private close(name: string, event: ChangeEvent): void {
    const { stage, position, time } = this.stages[name];
    if (stage === 'later') this.mark('ends', name, event);
    this.set(name, { stage: 'streaming', position, time });
  }

  private set(name: string, origin: Origin): void {
    this.stages = { ...this.stages, [name]: origin };
    this.unmarked = unmarkedIn(this.stages);
  }

  private mark(kind: Boundary['kind'], origin: string, { place }: ChangeEvent): void {
    this.emit({ table: this.table, kind, origin, place });
  }

  private nameOf(event: ChangeEvent): string {
    const { named } = this;
    const isSame =
      named?.table === event.table && named.qualifier === event.qualifier && named.source.db === event.source.db;
    if (!isSame) [this.named, this.name] = [event, JSON.stringify(partsOf(event))];
    return this.name;
  }

  private wouldDouble(event: ChangeEvent): Failure {
    const { isIncremental } = event;
    const what = isIncremental ? 'an incremental' : 'a second';
    const line = truncationOf(this.nameOf(event));
    return new Failure(
      'second-snapshot',
      `${event.place}: ${what} snapshot begins here, which would double the rows of ${showTable(this.table)}, since it has no key`,
      isIncremental
        ? `declare the key that the snapshot goes by; or, if it has all the rows, put the line ${line} before this one`
        : `if it has all the rows, add the option \`snapshots: 'whole'\`, or put the line ${line} before this one`,
    );
  }
}

/** The line that empties an origin. */
export function truncationOf(origin: string): string {
  const [, schema, table] = JSON.parse(origin);
  return JSON.stringify({ op: 't', source: { schema: schema ?? undefined, table: table ?? undefined } });
}

function partsOf({ source: { db }, qualifier, table }: ChangeEvent): (string | null)[] {
  return [typeof db === 'string' ? db : null, qualifier, table];
}

export function timeOf({ payload, source }: ChangeEvent): number | undefined {
  const time = payload.ts_ms ?? source.ts_ms;
  return typeof time === 'number' ? time : undefined;
}

function unmarkedIn(stages: Stages): string[] {
  return Object.keys(stages).filter((name) => {
    const { stage, isMarked } = stages[name];
    return !isMarked && (stage === 'first' || stage === 'later');
  });
}
