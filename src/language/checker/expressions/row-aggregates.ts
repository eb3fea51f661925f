// Advice for `sum (o.price * 2)`, where `o` is a group or a table, and SQL would compute the argument for each row.

import type { Expression } from '../../syntax/ast.ts';
import { mentionsIn, rewritten } from '../../syntax/mentions.ts';
import { parseExpression } from '../../syntax/parse.ts';
import { quote, spellName, textOf } from '../../syntax/source-text.ts';
import type { Checker } from '../context/checker.ts';
import { libraryDefinitions } from '../context/library.ts';
import { type Advice, GROUPED_FUNCTION, type Scope } from '../context/meaning.ts';
import { isTrial, trialOf } from './comma-calls.ts';
import { check } from './expression.ts';

type Call = Extract<Expression, { kind: 'apply' }>;

/** For a call whose arguments have a mistake. Code is proposed only if the whole call then checks. */
export function rowAggregateAdvice(checker: Checker, call: Call, scope: Scope): Advice | undefined {
  const { callee, args, span } = call;
  const parameters = callee.kind === 'name' && libraryDefinitions().get(callee.name.text)?.parameters;
  if (!parameters || parameters.length !== args.length || parameters.at(-1) !== 'xs') return undefined;
  const value = args[args.length - 1];
  if (isTrial(checker) || !scope.globals || !['binary', 'if', 'apply', 'negate', 'not'].includes(value.kind))
    return undefined;

  const isGroup = (name: string) => {
    const local = scope.locals.get(name, GROUPED_FUNCTION);
    return local !== GROUPED_FUNCTION && local.kind !== 'function' && checker.reporter.grouped.has(local);
  };
  const mentions = mentionsIn(value);
  const groups = mentions.filter(({ name }) => isGroup(name.text));
  const tables = mentions.filter(({ name, member }) => member && !scope.locals.has(name.text));
  const collections = groups.length > 0 ? groups : tables;
  const names = [...new Set(collections.map(({ name }) => name.text))];
  const words = new Set(textOf(span).match(/\w+/g));
  const row = ['x', 'y', 'z', 'each'].find((it) => !words.has(it) && !scope.locals.has(it));
  if (!row || names.length === 0) return undefined;
  const head = textOf({ ...span, end: (args.at(-2) ?? callee).span.end });
  const before =
    head +
    ')'.repeat(textOf({ ...span, start: span.start + head.length, end: value.span.start }).split(')').length - 1);

  if (names.length > 1) {
    const step = quote(`let ${row} = ${textOf(value.span)}`, `let ${row} = …`);
    const hint = `compute it for each row first: put ${step} before \`group by\`, and write ${quote(`${before} ${row}`)} here`;
    return groups.length > 0 && !groups.some(({ member }) => !member) ? { hint } : undefined;
  }
  const chosen = new Set(collections);
  const each = rewritten(value.span, mentions, (mention) => (chosen.has(mention) ? row : null));
  const text = `${before} [${each} | ${row} <- ${spellName(names[0])}]`;
  const { expression, diagnostics } = parseExpression({ name: '', text });
  const trial = trialOf(checker, span);
  if (diagnostics.length === 0) check(trial, expression, scope);
  if (diagnostics.length > 0 || trial.reporter.problemCount > 0) return undefined;
  const shown = quote(text, `${textOf(callee.span)} [… | ${row} <- ${spellName(names[0])}]`);
  return {
    hint: `${quote(names[0])} is a whole collection here; to compute for each of its rows, write ${shown}`,
    fix: { span, text },
  };
}
