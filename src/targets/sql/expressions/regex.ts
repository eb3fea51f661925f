import { type Replacement, replacementsFor } from '../../../core/values/regex.ts';
import { canMatchBy, mayLackGroup, RUNE, regexOf } from '../../../core/values/regex-program.ts';
import { untranslatable } from '../untranslatable.ts';
import { isUnambiguous, respelled, tokensOf } from './regex-dialects.ts';
import type { Pieces } from './splitting.ts';
import type { Operand, Translations, Writer } from './writer.ts';

type Use = 'matches' | 'extract' | 'extractAll' | 'replaceMatches';

/** The SQL for a pattern with which the target gives iql's result for this use. */
function patternFor({ dialect }: Writer, use: Use, { constant }: Operand): string {
  const pattern = constant as string;
  const refusal = (hint: string) => untranslatable(`\`${use}\` with this pattern`, `on ${dialect.title}, ${hint}`);
  if (dialect.target === 'duckdb') {
    const tokens = tokensOf(pattern);
    if (tokens.includes('\\B')) throw refusal('`\\B` also matches between the bytes of a character');
    return dialect.text(tokens.map((token) => token.replace(/^\(\?P?<.*/, '(')).join(''));
  }
  const isSpark = dialect.target === 'spark';
  const character = (hex: string) =>
    isSpark ? `\\x{${hex}}` : hex.length > 4 ? `\\U${hex.padStart(8, '0')}` : `\\u${hex.padStart(4, '0')}`;
  const own = respelled(pattern, { character, textEnd: dialect.templates.textEnd });
  if (own === null) {
    throw refusal(
      'a pattern has no `\\B`, `\\Q`, repeated anchor or count above 255, and no flags but a first `(?is)`',
    );
  }
  if (use === 'matches') return dialect.text(own);
  if (!isUnambiguous(pattern)) {
    throw refusal(
      'the next character must decide each choice, as in `([^,]*),`; no repeat may be lazy or hold a group',
    );
  }
  const regex = regexOf(pattern);
  if (use !== 'extract' && canMatchBy(regex, ({ op }) => op < RUNE)) throw refusal('no match may be empty');
  if (isSpark && use !== 'replaceMatches' && mayLackGroup(regex)) throw refusal('the first group may not be optional');
  return dialect.text(own);
}

const groupOf = (pattern: Operand) => Math.min(regexOf(pattern.constant as string).groups, 1);

export function allMatches(writer: Writer, pattern: Operand, text: Operand): Pieces {
  const operands = [text.sql, patternFor(writer, 'extractAll', pattern), `${groupOf(pattern)}`];
  const all = writer.use('allMatches', ...operands);
  return { count: writer.use('arraySize', all), at: (place) => writer.use('arrayItem', all, place) };
}

function replacementFor({ dialect }: Writer, parts: Replacement): string {
  const written = parts.map((part) => {
    if (dialect.target === 'spark') return typeof part === 'string' ? part.replace(/[\\$\d]/g, '\\$&') : `$${part}`;
    if (typeof part === 'string') return part.replaceAll('\\', '\\\\');
    return part === 0 && dialect.target === 'postgres' ? '\\&' : `\\${part}`;
  });
  return dialect.text(written.join(''));
}

export const REGEX: Translations = {
  matches: (writer, [pattern, text]) => writer.use('matches', text.sql, patternFor(writer, 'matches', pattern)),
  extract: (writer, [pattern, text]) =>
    writer.use('firstMatch', text.sql, patternFor(writer, 'extract', pattern), `${groupOf(pattern)}`),
  replaceMatches(writer, [pattern, { constant }, text]) {
    const parts = typeof constant === 'string' && replacementsFor(regexOf(pattern.constant as string))(constant);
    if (typeof parts !== 'object' || parts.some((part) => typeof part === 'number' && part > 9)) {
      const hint = 'in SQL, the replacement is written out, and names no group after the ninth';
      throw untranslatable('`replaceMatches` with this replacement', hint);
    }
    const own = patternFor(writer, 'replaceMatches', pattern);
    return writer.use('replaceMatches', own, replacementFor(writer, parts), text.sql);
  },
};
