// From a failing scenario to a short shell script that shows the failure.
import { Contents, identityOf } from './generator/contents.ts';
import type { Scenario, Step } from './generator/scenario.ts';
import { MAIN_LOG, OTHER_LOG } from './generator/tables.ts';
import type { Event } from './generator/transactions.ts';
import { play, scriptOf, Unsound } from './twins.ts';

const MOST_TRIALS = Number(process.env.IQL_SHRINKS ?? 400);

const kindOf = ({ message }: Error) => message.split('\n')[0];

export async function report(failing: Scenario, first: Error): Promise<string> {
  let [smallest, error] = [failing, first];
  let trials = first instanceof Unsound ? 0 : MOST_TRIALS;
  for (const cuts of [
    endings,
    withoutSteps,
    withoutNames,
    withoutStatements,
    withoutRows,
    withoutEvents,
    withoutSteps,
  ]) {
    for (let i = 0, candidates = cuts(smallest.steps); i < candidates.length && trials > 0; i++) {
      if (!hasValidLogs(candidates[i])) continue;
      trials--;
      const candidate = { ...smallest, steps: candidates[i] };
      const thrown = await play(candidate).catch((it) => it);
      if (!thrown || kindOf(thrown) !== kindOf(first)) continue;
      [smallest, error] = [candidate, thrown];
      candidates = cuts(smallest.steps);
      i--;
    }
  }
  const cause = error.constructor === Error || error instanceof Unsound ? error.message : error.stack;
  return `${cause}\n\n${shellScript(smallest)}`;
}

function hasValidLogs(steps: readonly Step[]): boolean {
  const transactions = steps.flatMap((step) => (step.kind === 'append' ? step.transactions : []));
  return Boolean(transactions.reduce((contents, events) => contents?.afterTransaction(events), new Contents()));
}

const endings = (steps: readonly Step[]) => steps.map((_, i) => steps.slice(0, i));

/** Events are left to the later cuts. */
const withoutSteps = (steps: readonly Step[]) =>
  steps
    .flatMap((step, i) => (step.kind === 'append' && step.transactions.length > 0 ? [] : [steps.toSpliced(i, 1)]))
    .reverse();

const statementsOf = (steps: readonly Step[]) => steps.flatMap((step) => (step.kind === 'run' ? step.statements : []));
const eventsOf = (steps: readonly Step[]) =>
  steps.flatMap((step) => (step.kind === 'append' ? step.transactions.flat() : []));

function without(
  steps: readonly Step[],
  hasStatement: (it: string) => boolean,
  hasEvent: (it: Event) => boolean,
): Step[] {
  return steps.flatMap<Step>((step) => {
    if (step.kind === 'reopen') return [step];
    if (step.kind === 'run') {
      const statements = step.statements.filter((it) => !hasStatement(it));
      return statements.length > 0 ? [{ ...step, statements }] : [];
    }
    const transactions = step.transactions.map((events) => events.filter((it) => !hasEvent(it)));
    return [{ ...step, transactions: transactions.filter((events) => events.length > 0) }];
  });
}

const none = () => false;

/** Without a table or a view, and all that mentions it. */
function withoutNames(steps: readonly Step[]): Step[][] {
  const names = new Set(statementsOf(steps).flatMap((it) => /\b(?:view|table) (\w+)/.exec(it)?.[1] ?? []));
  return [...names].reverse().map((name) => {
    const mention = new RegExp(`\\b${name}\\b`);
    return without(
      steps,
      (it) => mention.test(it),
      ({ table }) => table.name === name,
    );
  });
}

function withoutStatements(steps: readonly Step[]): Step[][] {
  return [...new Set(statementsOf(steps))].reverse().map((statement) => without(steps, (it) => it === statement, none));
}

/** Without all that happens to a table, or to one of its rows. */
function withoutRows(steps: readonly Step[]): Step[][] {
  const namesOf = ({ table, before, after }: Event) =>
    [before, after].flatMap((row) => (row ? table.name + identityOf(table, row) : []));
  const events = eventsOf(steps).reverse();
  const names = new Set([...events.map(({ table }) => table.name), ...events.flatMap(namesOf)]);
  return [...names].map((name) => without(steps, none, (it) => it.table.name === name || namesOf(it).includes(name)));
}

function withoutEvents(steps: readonly Step[]): Step[][] {
  return eventsOf(steps)
    .reverse()
    .map((event) => without(steps, none, (it) => it === event));
}

/** Each run is a process of its own there, as if the warehouse were reopened every time. */
function shellScript({ steps, isStored }: Scenario): string {
  const commands = steps.flatMap((step) => {
    if (step.kind === 'run') return `iql run --db w.iqldb -e "$(cat <<'END'\n${scriptOf(step)}\nEND\n)"`;
    if (step.kind === 'reopen') return step.losesCache ? `sqlite3 w.iqldb 'delete from cache'` : '# reopened';
    return [MAIN_LOG, OTHER_LOG].flatMap((log) => {
      const lines = step.transactions.flat().flatMap(({ table, line }) => (table.file === log ? line : []));
      return lines.length > 0 ? `cat >> ${log} <<'END'\n${lines.join('\n')}\nEND` : [];
    });
  });
  return [
    `# seen ${isStored ? 'in a stored warehouse' : 'in memory'}`,
    `touch ${MAIN_LOG} ${OTHER_LOG}`,
    ...commands,
  ].join('\n');
}
