// Taking text apart with regular expressions that all the engines read alike.
import type { Writer } from './writer.ts';

/** Whether the pattern matches all of the text. */
export function matchesAll(writer: Writer, text: string, pattern: string): string {
  return writer.use('matches', text, writer.whole(`(?:${pattern})`));
}

/** The one group of the pattern's first match, or empty text. */
export function groupOf(writer: Writer, text: string, pattern: string): string {
  return `coalesce(${writer.use('matchedGroup', text, writer.dialect.text(pattern))}, '')`;
}

/** The text with each character of `from` changed to that at its place in `to`, or taken out if there is none. */
export function translated({ dialect }: Writer, text: string, from: string, to: string): string {
  return `translate(${text}, ${dialect.text(from)}, ${dialect.text(to)})`;
}

function withOnlyGroup(pattern: string, index: number): string {
  let seen = 0;
  return pattern.replace(/\\.|\((?!\?)/gs, (token) => (token === '(' && seen++ !== index ? '(?:' : token));
}

/** `body` gets the groups of the pattern as numbers, which are 0 where a group is left out. Without a match, null. */
export function matched(
  writer: Writer,
  text: string,
  pattern: string,
  groups: readonly string[],
  body: (numbers: string[]) => string,
): string {
  return writer.shared([text], ([own]) => {
    const whole = writer.whole(pattern);
    const numbers = groups.map(
      (form, i) =>
        `cast(${writer.fill(form, `coalesce(${writer.use('matchedGroup', own, writer.whole(withOnlyGroup(pattern, i)))}, '')`)} as integer)`,
    );
    const result = numbers.length > 0 ? writer.named(numbers, body) : body([]);
    return `case when ${writer.use('matches', own, whole)} then ${result} end`;
  });
}

/** For `matched`: a group of digits. */
export const NUMBER = "'0' || $1";
