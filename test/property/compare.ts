import type { IqlError } from '../../src/index.ts';
import type { Sample } from './arbitrary.ts';
import { TooMuchWork, withinTurns } from './effort.ts';
import { render } from './generator/code.ts';
import { isRead, type Step } from './generator/statement.ts';
import { programScript, stepScript } from './script.ts';
import { isUndone, type Outcome, Subject, show } from './subject.ts';
import { Subscribers } from './subscribers.ts';

/** In thousands, for a step of the interpreter and for all of the engine's. Now and then views multiply each other's rows, and such a program ends early. */
const INTERPRETER_TURNS = 400;
const ENGINE_TURNS = 100 * INTERPRETER_TURNS;

/** What the reference interpreter made of one step. */
interface Expectation {
  readonly step: Step;
  readonly outcome: Outcome;
  /** Unless the step is not followed by reading. */
  readonly contents?: ReadonlyMap<string, string>;
}

/** Throws, with the program as a script, unless the engine and the interpreter agree after every step. */
export async function compare(
  { program, isShrunk }: Sample,
  openEngine: () => Promise<Subject>,
  { asksDefinitions = false, openReference = () => Subject.open(true) } = {},
): Promise<void> {
  const reference = await openReference();
  let engine: Subject | undefined;
  const expectations: Expectation[] = [];
  try {
    for (const step of program) {
      const expectation = await expectationOf(step, reference, isRead(step, program));
      if (!expectation) break;
      const { outcome } = expectation;
      if ('error' in outcome && !tracesNoTable(outcome.error) && !(await reference.isWellTyped(step))) {
        if (isShrunk) return;
        throw new Error(`This step is not well typed:\n${stepScript(step)}\n${outcome.error.message}`);
      }
      checkAllOrNothing(expectation, expectations.at(-1));
      expectations.push(expectation);
    }
    engine = await openEngine();
    await withinTurns(ENGINE_TURNS, () => checkEngine(engine, expectations, asksDefinitions));
  } catch (cause) {
    const failed = new Set(expectations.filter(({ outcome }) => 'error' in outcome).map(({ step }) => step));
    throw new Error(`${(cause as Error).message}\n\n${programScript(program, failed)}\n`, { cause });
  } finally {
    await reference.close();
    await engine?.close();
  }
}

async function expectationOf(step: Step, reference: Subject, reads: boolean): Promise<Expectation | undefined> {
  try {
    return await withinTurns(INTERPRETER_TURNS, async () => ({
      step,
      outcome: await reference.perform(step),
      contents: reads ? await reference.contents() : undefined,
    }));
  } catch (error) {
    if (!(error instanceof TooMuchWork)) throw error;
  }
}

/** The generator cannot tell that the only table in a query's text is in a part that nothing uses. */
function tracesNoTable({ diagnostics }: IqlError): boolean {
  return diagnostics.every(({ code }) => code === 'nothing-to-trace');
}

/** Both sides undo a run by the same code, so their agreeing would not show that it works. */
function checkAllOrNothing({ step, outcome, contents }: Expectation, previous?: Expectation): void {
  if (
    isUndone(step, outcome) &&
    contents &&
    previous?.contents &&
    show([...contents]) !== show([...previous.contents])
  ) {
    throw new Error(`This step was undone, yet left changes:\n${stepScript(step)}`);
  }
}

async function checkEngine(
  engine: Subject,
  expectations: readonly Expectation[],
  asksDefinitions: boolean,
): Promise<void> {
  let subscribers = new Subscribers(engine);
  for (const [index, { step, outcome, contents }] of expectations.entries()) {
    const agree = (what: string, actual?: string, expected?: string) => {
      if (actual === expected) return;
      const place = `After run ${index + 1} of ${expectations.length}`;
      throw new Error(`${place}, ${what} differs.\n  engine:      ${actual}\n  interpreter: ${expected}`);
    };
    if (!isUndone(step, outcome)) subscribers.beforeStep(step);
    const actual = await engine.perform(step);
    // Which of several bad rows a failure names is up to each side.
    if (!('error' in actual && 'error' in outcome)) agree('the outcome', describe(actual), describe(outcome));
    subscribers.check();
    if (await engine.interrupt(step)) subscribers = new Subscribers(engine);
    if (!engine.isSettled || !contents) continue;
    for (const [name, value] of await engine.contents()) agree(name, value, contents.get(name));
    for (const [name, definition] of asksDefinitions ? engine.views : []) {
      const [value] = await engine.db.run(`(${render(definition)});`);
      agree(`the definition of ${name}, as a query,`, show(value), contents.get(name));
    }
    subscribers.subscribeToRest();
  }
}

function describe(outcome: Outcome): string {
  return 'error' in outcome ? `fails: ${outcome.error.message}` : `prints ${outcome.printed}`;
}
