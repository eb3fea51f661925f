import { appendFileSync } from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { type Database, open } from '../../../src/index.ts';
import { Sqlite } from '../../../src/io/sqlite/library.ts';
import { MAIN_LOG, OTHER_LOG } from '../../warehouse/remote/generator/tables.ts';
import { render } from '../generator/code.ts';
import type { Statement, Step } from '../generator/statement.ts';
import { newFile, StoredSubject } from '../stored-subject.ts';
import { isUndone, type Outcome, TestClock } from '../subject.ts';
import { firstWordsOf, type Meetings } from './meetings.ts';
import { DESTINATION } from './programs.ts';

/**
 * A warehouse with logs of its own beside it. Asking a source also applies its new events, and only remote tables ask.
 * So while events wait, the two sides may stand at different places, and nothing that they hold or print is compared.
 */
export class FollowingSubject extends StoredSubject {
  readonly remote = new Set<string>();
  readonly published = new Set<string>();
  private isBehind = false;
  private hasPolicy = false;

  protected constructor(
    db: Database,
    file: string,
    clock: TestClock,
    private readonly meetings?: Meetings,
  ) {
    super(db, file, clock);
    for (const log of [MAIN_LOG, OTHER_LOG]) appendFileSync(this.beside(log), '');
  }

  static async observedBy(meetings?: Meetings): Promise<FollowingSubject> {
    const [file, clock] = [newFile(), new TestClock()];
    return new FollowingSubject(await open(file, { now: clock.now }), file, clock, meetings);
  }

  override get isSettled(): boolean {
    return !this.isBehind;
  }

  override async perform(step: Step): Promise<Outcome> {
    for (const { table, line } of (step.appended ?? []).flat()) {
      appendFileSync(this.beside(table.file), `${line}\n`);
      this.isBehind = this.tables.size + this.views.size > 0;
    }
    const catchesUp = (text: string) => text.startsWith('refresh') || (text === 'poll' && !this.hasPolicy);
    const printsBehind = this.isBehind && !catchesUp(firstWordsOf(step));
    const outcome = await super.perform(step);
    const kept = isUndone(step, outcome) ? [] : outsideRollback(step.statements);
    await this.meetings?.note(step, kept, this);
    for (const { code, declares } of kept) {
      const text = render(code);
      if (catchesUp(text)) this.isBehind = false;
      if (text.startsWith('policy')) this.hasPolicy = true;
      if (text.startsWith('publish')) this.published.add(text.split(' ')[1]);
      if (declares) this.remote[text.startsWith('remote') ? 'add' : 'delete'](declares.name);
    }
    return printsBehind && 'printed' in outcome ? { printed: '' } : outcome;
  }

  /** Closing waits for the destination, so after it the published tables have to be current. */
  override async interrupt(step: Step): Promise<boolean> {
    const checks = step.interruption === 'reopen' && !step.isUnread && this.isSettled;
    const names = checks ? [...this.published] : [];
    const values = checks ? await this.db.run(names.map((name) => `${name};`).join(' ')) : [];
    const isReplaced = await super.interrupt(step);
    for (const [i, name] of names.entries()) expectPublished(this.beside(DESTINATION), name, values[i]);
    return isReplaced;
  }

  /** To read a remote table is to ask its source, which could mend what is kept for the views. */
  override contents(): Promise<Map<string, string>> {
    return super.contents([...this.tables].filter((name) => !this.remote.has(name)));
  }

  /** Under other rules a view may have to ask its source again, which would apply events that the other side has not. */
  protected override changeRules(): void {
    if (this.remote.size === 0) super.changeRules();
  }

  protected override scriptOf(step: Step): string {
    return super.scriptOf(step).replace(/\w+\.(jsonl|sqlite)/g, (file) => this.beside(file));
  }

  private beside(name: string): string {
    return path.join(path.dirname(this.file), name);
  }
}

/** The interpreter, in memory and with a copy of every table. */
export class MirroringSubject extends FollowingSubject {
  static override async create(): Promise<MirroringSubject> {
    const clock = new TestClock();
    return new MirroringSubject(await open({ interpret: true, now: clock.now }), newFile(), clock);
  }

  protected override scriptOf(step: Step): string {
    return super.scriptOf(step).replace(/^remote /gm, '');
  }
}

/** Compares the rows by their fields that hold only numbers, which SQLite gives back as they were. */
function expectPublished(file: string, name: string, value): void {
  const database = new Sqlite(file);
  const rows = database.prepare(`select * from ${name}`).all();
  database.close();
  const wanted = [value].flat();
  const fields = Object.keys(rows[0] ?? {}).filter((it) => wanted.every((row) => typeof row?.[it] === 'number'));
  const numbersOf = (rows) => rows.map((row) => fields.map((it) => Number(row[it])).join()).sort();
  expect(numbersOf(rows), `the published ${name}`).toEqual(numbersOf(wanted));
}

function outsideRollback(statements: readonly Statement[]): Statement[] {
  const [begin, end] = ['begin', 'rollback'].map((word) => statements.findIndex(({ code }) => render(code) === word));
  return statements.filter((_, i) => begin < 0 || i < begin || i > end);
}
