import { type Database, IqlError, open } from '../../src/index.ts';
import { children, type Expression } from './generator/code.ts';
import type { Step } from './generator/statement.ts';
import { FIRST_TIME } from './generator/time.ts';
import { libraryRows, stepScript } from './script.ts';

/** What a step printed, or why it failed. */
export type Outcome = { readonly printed: string } | { readonly error: IqlError };

export function isUndone(step: Step, outcome: Outcome): boolean {
  return 'error' in outcome || step.block === 'rollback';
}

class Abandoned extends Error {}

/** Equal exactly for equal values: field order, `1` against `1n`, and `-0` all count. */
export function show(value: unknown): string {
  return JSON.stringify(value, (_, part) => {
    if (typeof part === 'bigint') return { bigint: String(part) };
    if (part === undefined || (typeof part === 'number' && !Number.isFinite(part))) return { invalid: String(part) };
    return Object.is(part, -0) ? { invalid: '-0' } : part;
  });
}

export class TestClock {
  time = FIRST_TIME;
  readonly now = () => this.time;
}

/** A warehouse under test, and what the steps so far have declared in it. */
export class Subject {
  readonly tables = new Set<string>();
  readonly views = new Map<string, Expression>();

  protected constructor(
    public db: Database,
    protected readonly clock = new TestClock(),
  ) {}

  static async open(interpret: boolean): Promise<Subject> {
    const clock = new TestClock();
    return new Subject(await open({ interpret, now: clock.now }), clock);
  }

  /** Called after each step. Tells whether `db` is now another handle. */
  async interrupt(_step: Step): Promise<boolean> {
    return false;
  }

  /** Whether what it holds can be compared with the other side. */
  get isSettled(): boolean {
    return true;
  }

  close(): Promise<void> {
    return this.db.close();
  }

  async perform(step: Step): Promise<Outcome> {
    this.clock.time = step.time ?? this.clock.time;
    const outcome = await attempt(() =>
      step.through === 'script' ? this.db.run(this.scriptOf(step)) : this.call(step),
    );
    if (!isUndone(step, outcome)) this.note(step);
    return outcome;
  }

  /** A run is checked whole before it starts, so only a well-typed one gets as far as failing its first statement. */
  async isWellTyped(step: Step): Promise<boolean> {
    const complaint = async (script: string) => {
      const outcome = await attempt(() => this.db.run(`assert false;\n${script}`));
      return 'error' in outcome ? outcome.error.diagnostics.at(-1)?.message : undefined;
    };
    return (await complaint(this.scriptOf(step))) === (await complaint(''));
  }

  /** Every table and view, by name. */
  async contents(tables = [...this.tables]): Promise<Map<string, string>> {
    const rows = await this.db.run(tables.map((name) => `${name};`).join(' '));
    return new Map([
      ...tables.map((name, i) => [name, show(rows[i])] as const),
      ...[...this.views.keys()].map((name) => [name, show(this.db.view(name).value())] as const),
    ]);
  }

  protected scriptOf(step: Step): string {
    return stepScript(step);
  }

  private call({ block, statements }: Step): unknown[] {
    const calls = () => {
      for (const statement of statements) {
        const rows = libraryRows(statement);
        if (statement.call)
          this.db.table(statement.call.table)[statement.call.method](rows.length === 1 ? rows[0] : rows);
      }
      if (block === 'rollback') throw new Abandoned();
    };
    try {
      if (block) this.db.transaction(calls);
      else calls();
    } catch (error) {
      if (!(error instanceof Abandoned)) throw error;
    }
    return [];
  }

  private note({ statements }: Step): void {
    for (const { code, declares, drops } of statements) {
      if (declares?.kind === 'table') this.tables.add(declares.name);
      if (declares?.kind === 'view') this.views.set(declares.name, children(code)[0] as Expression);
      if (drops) this.tables.delete(drops);
      if (drops) this.views.delete(drops);
    }
  }
}

/** Anything thrown but an `IqlError` is a fault, and goes on up. */
async function attempt(run: () => unknown): Promise<Outcome> {
  try {
    return { printed: show(await run()) };
  } catch (error) {
    if (error instanceof IqlError) return { error };
    throw error;
  }
}
