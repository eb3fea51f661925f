// The functions that find things in text, by a regular expression or by a path into JSON.
import { call, constant } from '../../../../core/typed/build.ts';
import type { Expr } from '../../../../core/typed/expr.ts';
import { BOOL, list, nullable, STRING, type Type } from '../../../../core/typed/type.ts';
import { Failure } from '../../../../core/values/failure.ts';
import { jsonPathOf } from '../../../../core/values/json-path.ts';
import { replacementsFor } from '../../../../core/values/regex.ts';
import { mayLackGroup, type Regex, regexOf } from '../../../../core/values/regex-program.ts';
import type { Argument, Implementation } from '../../context/meaning.ts';
import type { Operation } from '../../context/operation.ts';
import { snippet } from '../../context/wording.ts';

/** The text of a String that is known before anything runs. */
export function knownText(value: Expr): string | null {
  return value.kind === 'constant' ? (value.value as string | null) : null;
}

function patternHint(pattern: string): string {
  if (/\(\?<?[=!]|\\[1-9]/.test(pattern)) return "RE2's syntax has no lookahead, lookbehind or backreference";
  if (/\{[\d,]+\}/.test(pattern)) return 'repeats count to 1,000 at most, and those inside one another multiply';
  return "patterns have RE2's syntax, in which a backslash makes a sign stand for itself, as in `\\(`";
}

function regex(it: Operation, arg: Argument): [Expr, Regex] {
  const hint = 'a pattern is checked with the script, so it cannot be null or depend on the data';
  const pattern = it.literal(arg, STRING, 'a pattern', hint) as string;
  try {
    return [constant(STRING, pattern), regexOf(pattern)];
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return it.refuse(error.code, `cannot use this pattern: ${error.message}`, [arg], { hint: patternHint(pattern) });
  }
}

function extract(it: Operation, pattern: Argument, text: Argument): Expr {
  const { kind } = it.value(text).type;
  if (kind === 'date' || kind === 'timestamp') {
    it.needs(
      'a String',
      text,
      'for a part of a date, use `year`, `month`, `day`, `hour`, `minute`, `second` or `weekday`',
    );
  }
  return call('extract', nullable(STRING), regex(it, pattern)[0], it.string(text));
}

function extractAll(it: Operation, patternArg: Argument, text: Argument): Expr {
  const [pattern, compiled] = regex(it, patternArg);
  return call('extractAll', list(mayLackGroup(compiled) ? nullable(STRING) : STRING), pattern, it.string(text));
}

function replaceMatches(it: Operation, patternArg: Argument, replacementArg: Argument, text: Argument): Expr {
  const [pattern, compiled] = regex(it, patternArg);
  const replacement = it.string(replacementArg);
  const known = knownText(replacement);
  const parts = known === null ? null : replacementsFor(compiled)(known);
  if (typeof parts === 'string') {
    const hint = 'groups are in parentheses and count from 1; `$0` is the whole match, and `$$` a dollar sign';
    it.refuse('invalid-replacement', `has no group ${snippet(parts)} in its pattern`, [replacementArg], { hint });
  }
  return call('replaceMatches', parts ? STRING : nullable(STRING), pattern, replacement, it.string(text));
}

function atPath(primitive: 'jsonText' | 'jsonItems', result: Type): Implementation {
  return (it, pathArg, text) => {
    const path = it.string(pathArg);
    const steps = jsonPathOf(knownText(path) ?? '');
    if (typeof steps === 'string') {
      const hint = `the path comes first, and is like \`'a.b[0]'\`, \`'[-1]."odd.key"'\`, or \`''\` for the whole`;
      it.refuse('invalid-path', `cannot use this path: ${steps}`, [pathArg], { hint });
    }
    return call(primitive, result, path, it.string(text));
  };
}

export const EXTRACTION: Record<string, Implementation> = {
  matches: (it, pattern, text) => call('matches', BOOL, regex(it, pattern)[0], it.string(text)),
  extract,
  extractAll,
  replaceMatches,
  jsonText: atPath('jsonText', nullable(STRING)),
  jsonItems: atPath('jsonItems', list(STRING)),
};
