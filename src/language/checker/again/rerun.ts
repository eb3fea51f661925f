// Decides, statement by statement, what is left to do of a script that the warehouse may have run before.
//
// A step or a block is known by its words, and by which copy of them it is in the run. Dropping a table forgets the
// steps and statements that wrote to it, and dropping a schema's last table those of the tables that steps removed.
//
// After an evolution, a write takes its rows through the steps, as far as those need only the row. It is refused if a
// step moved its data elsewhere, or contracted what it reads. But if that step follows it in the script, or computes a
// column from other rows there, it is skipped, with the other writes to the tables that it names.

import { MigrationFollower } from '../../pathways/migrations/follow.ts';
import type { Name } from '../../syntax/ast.ts';
import { hasTrait, isWrite } from '../../syntax/traits.ts';
import { type HistoryEntry, onceKey } from '../catalog/history.ts';
import { qualified, splitName } from '../catalog/schema-graph.ts';
import { PRESENT } from '../catalog/schemas.ts';
import type { ScriptStatement } from '../context/host.ts';
import { counted, listed } from '../context/wording.ts';
import { hasHappened, recordOf, remember, stepsAhead, stepsTaken } from '../run/remembering.ts';
import type { Run } from '../run/run.ts';
import { namesDeclaredBy, namesReached } from '../run/scripts.ts';
import { checkStatement } from '../statement.ts';
import { recordDescriptions } from '../statements/descriptions.ts';
import { readAfterSteps } from '../statements/evolved-tables.ts';
import { FormerTable } from '../statements/former-table.ts';
import { epochOf, epochOfPlace, mistakesAt, readsLostData } from './former-shapes.ts';
import type { WatchedWrites } from './watched-writes.ts';

export class Rerun {
  private readonly skipped = { steps: 0, blocks: new Set<string>(), outdated: 0 };
  private readonly migrations: MigrationFollower;
  private outdatedWrites?: ReadonlySet<ScriptStatement>;

  constructor(
    private readonly run: Run,
    private readonly watched?: WatchedWrites,
  ) {
    this.migrations = new MigrationFollower(run);
  }

  /** Checks the run's current statement, unless it is to be skipped. */
  async check(): Promise<void> {
    const { run, skipped } = this;
    const { statement, file, key, once, owner } = run.current;
    if (statement.kind === 'evolve') return this.evolve();
    const isOnce = once !== null && !hasTrait(statement, 'bracket');
    if (isOnce && hasRunOnce(run, run.current) && !redefinesEarlier(run)) return void skipped.blocks.add(once);
    if (isDroppedForGood(run) || this.watched?.skips()) return;
    await this.migrations.beforeStatement();
    if (this.isOutdatedWrite()) return void skipped.outdated++;
    const epoch = epochOf(run);
    run.seeAsOf(epoch);
    if (readsLostData(run, epoch)) return this.passOverLoss();
    await checkStatement(run, statement, file.folder);
    recordDescriptions(run, statement);
    if (isWrite(statement)) this.watched?.noteWrite(subjectOf(run, epoch));

    if (isOnce && !hasRunOnce(run, run.current))
      remember(run, onceKey(run.catalog.history, run.current), {
        kind: 'once',
        ...(owner && { project: owner }),
        ...subjectOf(run, epoch),
      });
    else if (isWrite(statement) && run.evolvesAhead().some((item) => !hasHappened(run, item)))
      remember(run, key, { kind: 'write', ...subjectOf(run, epoch) });
  }

  /** Says what was skipped. */
  finish(): void {
    const { run } = this;
    const { steps, blocks, outdated } = this.skipped;
    this.watched?.finish();
    const done = [
      ...(steps > 0 ? [counted(steps, 'step')] : []),
      ...(blocks.size > 0 ? [counted(blocks.size, '`once` block')] : []),
    ];
    if (done.length > 0)
      run.tell(`skipped ${listed(done)} that ${steps + blocks.size > 1 ? 'have' : 'has'} happened before`);
    if (outdated > 0) run.tell(`skipped ${counted(outdated, 'statement')} about data that later steps have changed`);
  }

  private async evolve(): Promise<void> {
    const { run, skipped } = this;
    const item = run.current;
    run.seeAsOf(PRESENT);
    if (!hasHappened(run, item)) await checkStatement(run, item.statement, item.file.folder);
    else if (item.once === null) skipped.steps += stepsTaken(run, item)?.length || 1;
    else skipped.blocks.add(item.once);
    await readAfterSteps(run);
    for (const { schema, names = [], epoch } of recordOf(run, item)) {
      for (const table of names.map((name) => qualified(schema, name)))
        run.noteKnown(table, Math.max(epoch, run.knownEpoch(table) ?? 0));
    }
  }

  private isOutdatedWrite(): boolean {
    const { current: item, catalog } = this.run;
    if (!isWrite(item.statement) || !catalog.history.has(item.key)) return false;
    this.outdatedWrites ??= outdatedWrites(this.run);
    return this.outdatedWrites.has(item);
  }

  /** Skips a query that ran before its script's own `contract`. Any other read of contracted data is an error. */
  private passOverLoss(): void {
    const { run } = this;
    const { statement } = run.current;
    const { evolutions } = run.catalog.schemas;
    const ahead = new Set(stepsAhead(run).map(({ epoch }) => epoch));
    const isLossAhead = evolutions.some(
      (it) => ahead.has(it.epoch) && it.reverse.some(({ verb }) => verb === 'extend'),
    );
    if (isLossAhead && !isWrite(statement)) this.skipped.outdated++;
    else
      run.report({
        code: 'former-shape',
        span: statement.span,
        message: 'this reads data that a `contract` has given up',
        hint: "take it out, or write it for the present shape after the script's steps",
      });
  }
}

function hasRunOnce({ catalog: { history } }: Run, item: ScriptStatement): boolean {
  return history.has(onceKey(history, item));
}

/** Whether a `let` or view in a `once` block overrides one that this run has just declared, and so must run. */
function redefinesEarlier({ current: { statement }, script, position }: Run): boolean {
  if (statement.kind !== 'let' && statement.kind !== 'view') return false;
  const isEarlier = (item: ScriptStatement) =>
    namesDeclaredBy(item.statement).some(({ text }) => text === statement.name.text);
  return script.slice(0, position).some((item) => item.once === null && isEarlier(item));
}

/** Whether the statement declares something that a `once` block further on has dropped. Declaring it would undo that. */
function isDroppedForGood(run: Run): boolean {
  const { statement } = run.current;
  if (statement.kind === 'let') return false;
  const hasDropped = (item: ScriptStatement) => item.statement.kind === 'drop' && hasRunOnce(run, item);
  return namesDeclaredBy(statement).some(({ text }) => run.declarationsAhead(text).some(hasDropped));
}

/** The subject under which the current statement is remembered. Dropping the subject forgets the statement. */
function subjectOf({ current: { statement }, catalog: { schemas } }: Run, seen: number): Omit<HistoryEntry, 'kind'> {
  const subject =
    'table' in statement
      ? statement.table
      : statement.kind === 'drop'
        ? statement.name
        : namesDeclaredBy(statement).at(-1);
  const text = subject?.text ?? '';
  const [schema, name] = schemas.definitions.has(text) ? [text, null] : splitName(schemas, text);
  return { schema, name: name || null, epoch: Math.min(seen, schemas.epoch) };
}

// A script may fill a table and then reshape it, so that its writes cannot be carried out a second time:
//
//     delete from u;  insert into u t;  contract table t;
//
// The `insert` has nothing to read any more, and is skipped. So is the `delete`, which alone would only lose rows.

/** Finds the writes from the current statement on that ran before a step, and must now be skipped. */
function outdatedWrites(run: Run): Set<ScriptStatement> {
  const writes = run.script.flatMap((item, position) => {
    const { statement, key } = item;
    if (position < run.position || !isWrite(statement) || !run.catalog.history.has(key)) return [];
    const trial = run.trial(position);
    if (stepsAhead(trial).length === 0) return [];
    const names = namesReached(run.catalog, item, true);
    return { item, trial, names, table: statement.table };
  });
  const outdated = new Set(writes.filter(({ trial, table }) => isImpossible(trial, table)));
  for (const { names } of outdated)
    for (const other of writes) if (names.has(splitName(run.catalog.schemas, other.table.text)[1])) outdated.add(other);
  return new Set(Array.from(outdated, ({ item }) => item));
}

/** Whether the write can no longer do all that it did together with the steps after it. */
function isImpossible(trial: Run, table: Name): boolean {
  const epoch = epochOfPlace(trial, namesReached(trial.catalog, trial.current, false));
  const isRefused = mistakesAt(trial, epoch).some((code) => code === 'former-shape' || code === 'read-only');
  return isRefused || !!FormerTable.of(trial.checker, table)?.leavesColumnBehind || readsLostData(trial, epoch);
}
