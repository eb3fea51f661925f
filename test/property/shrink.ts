// Smaller programs, by cutting parts out of the text. Many of them are not well typed, and the property skips those.
import { type Code, children, descendants, render } from './generator/code.ts';
import { plainestLiteral } from './generator/literals.ts';
import type { Program, Statement, Step } from './generator/statement.ts';
import { isScalar, widest } from './generator/types.ts';

/** Each is strictly simpler, so shrinking ends. The largest cuts come first. */
export function* smallerPrograms(program: Program): Generator<Program> {
  for (let length = 2; length < program.length; length++) yield program.slice(0, length);
  yield* withoutOne(program);
  yield* withoutOneName(program);
  yield* withOneChanged(program, plainerSteps);
  yield* withOneChanged(program, (step) => withStatements(step, withOneChanged(step.statements, shorterStatements)));
  yield* withoutOneColumn(program);
}

function* withoutOne<T>(items: readonly T[]): Generator<T[]> {
  for (let i = items.length - 1; i >= 0; i--) yield items.toSpliced(i, 1);
}

function* withOneChanged<T>(items: readonly T[], changes: (item: T) => Iterable<T>): Generator<T[]> {
  for (const [i, item] of items.entries()) {
    for (const changed of changes(item)) yield items.with(i, changed);
  }
}

function* withStatements(step: Step, choices: Iterable<Statement[]>): Generator<Step> {
  for (const statements of choices) if (statements.length > 0) yield { ...step, statements };
}

function* plainerSteps(step: Step): Generator<Step> {
  if (step.through === 'library') yield { ...step, through: 'script' };
  else if (step.block) yield { ...step, block: null };
  if (step.statements.some(({ fails }) => fails)) {
    yield { ...step, block: 'rollback', statements: step.statements.filter(({ fails }) => !fails) };
  }
  yield* withStatements(step, withoutOne(step.statements));
}

/** Without a table or a view, and every statement that mentions it. */
function* withoutOneName(program: Program): Generator<Program> {
  const names = new Set(program.flatMap((step) => step.statements.flatMap(({ declares }) => declares?.name ?? [])));
  for (const name of [...names].reverse()) {
    const mention = new RegExp(`\\b${name}\\b`);
    yield program
      .map((step) => ({ ...step, statements: step.statements.filter(({ code }) => !mention.test(render(code))) }))
      .filter((step) => step.statements.length > 0);
  }
}

function* withoutOneColumn(program: Program): Generator<Program> {
  const parts = program.flatMap((step) => step.statements.flatMap(({ code }) => descendants(code)));
  for (const column of new Set(parts.flatMap((part) => part.column ?? []))) {
    const without = (code: Code): Code => ({
      ...code,
      parts: code.parts.flatMap<string | Code>((part) => {
        if (typeof part === 'string') return [part];
        return part.column === column ? [] : [without(part)];
      }),
    });
    yield program.map((step) => ({
      ...step,
      statements: step.statements.map((statement) => ({ ...statement, code: without(statement.code) })),
    }));
  }
}

function* shorterStatements(statement: Statement): Generator<Statement> {
  const { code, declares } = statement;
  if (declares?.kind === 'table') return;
  if (declares) {
    // A view may become any part of its definition, whatever the type.
    const [body] = children(code);
    for (const part of shortestFirst(descendants(body).filter(({ type }) => type))) {
      yield { ...statement, code: { ...code, parts: code.parts.with(code.parts.indexOf(body), part) } };
    }
  }
  for (const shorter of shorterCode(code)) yield { ...statement, code: shorter };
}

function* shorterCode(code: Code): Generator<Code> {
  yield* replacements(code);
  if (code.separator !== undefined) {
    for (const parts of withoutOne(code.parts)) yield { ...code, parts };
  }
  const inside = (part: string | Code) => (typeof part === 'string' || 'isRow' in part ? [] : shorterCode(part));
  for (const parts of withOneChanged(code.parts, inside)) yield { ...code, parts };
}

/** For an expression: a literal, or one of its own parts that is of a like type. */
function replacements(code: Code): Code[] {
  const { type } = code;
  if (!type) return [];
  const alike = descendants(code).filter((part) => part.type && widest(part.type, type));
  const candidates = isScalar(type) ? [plainestLiteral(type), ...alike] : alike;
  return shortestFirst(candidates.filter((part) => render(part).length < render(code).length));
}

function shortestFirst(candidates: Code[]): Code[] {
  const byText = new Map(candidates.map((candidate) => [render(candidate), candidate]));
  return [...byText].sort(([a], [b]) => a.length - b.length).map(([, candidate]) => candidate);
}
