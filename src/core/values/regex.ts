// The checker has made sure that each pattern is valid.
import { push } from './limits.ts';
import { memoized, memoizedByText } from './memoized.ts';
import { type Regex, regexOf } from './regex-program.ts';
import { Search } from './regex-search.ts';
import { TextBuilder } from './text-builder.ts';
import type { Value } from './value.ts';

/** Texts and the numbers of groups, in turn. */
export type Replacement = readonly (string | number)[];

/** The parts of a replacement, or else its first reference to a group that the pattern lacks. */
function readReplacement({ groups, compiled }: Regex, text: string): Replacement | string {
  const names = compiled.namedGroups();
  const parts: (string | number)[] = [];
  // A second digit belongs to the reference only in a pattern with that many groups.
  const pieces = text.split(groups < 10 ? /(\$(?:[$\d]|\{\w+\}))/ : /(\$(?:[1-9]\d|[$\d]|\{\w+\}))/);
  for (const [i, piece] of pieces.entries()) {
    if (i % 2 === 0 || piece === '$$') {
      if (piece !== '') parts.push(i % 2 === 0 ? piece : '$');
      continue;
    }
    const name = piece.replace(/[${}]/g, '');
    const group = /^\d+$/.test(name) ? Number(name) : Object.hasOwn(names, name) ? names[name] : Infinity;
    if (group > groups) return piece;
    parts.push(group);
  }
  return parts;
}

export const replacementsFor = /* @__PURE__ */ memoized((regex: Regex) =>
  memoizedByText(16, (text) => readReplacement(regex, text)),
);

/** String, String → Bool. */
export function matches(pattern: string, text: string): boolean {
  return regexOf(pattern).compiled.test(text);
}

/** String, String → String; null without a match, or if the first group takes no part in it. */
export function extract(pattern: string, text: string): string | null {
  const regex = regexOf(pattern);
  const search = new Search(regex, text);
  return search.next() ? search.group(Math.min(regex.groups, 1)) : null;
}

/** String, String → a list of String, with null where the first group takes no part in a match. */
export function extractAll(pattern: string, text: string): Value[] {
  const regex = regexOf(pattern);
  const found: Value[] = [];
  for (const search = new Search(regex, text); search.next(); ) push(found, search.group(Math.min(regex.groups, 1)));
  return found;
}

/** String, String, String → String; null if the replacement names a group that the pattern lacks. */
export function replaceMatches(pattern: string, replacement: string, text: string): string | null {
  const regex = regexOf(pattern);
  const parts = replacementsFor(regex)(replacement);
  if (typeof parts === 'string') return null;
  const result = new TextBuilder();
  let end = -1;
  for (const search = new Search(regex, text); search.next(); ) {
    // As in RE2, an empty match straight after another match is not replaced.
    if (search.end === end) continue;
    result.add(text.slice(Math.max(end, 0), search.start));
    for (const part of parts) result.add(typeof part === 'string' ? part : (search.group(part) ?? ''));
    end = search.end;
  }
  result.add(text.slice(Math.max(end, 0)));
  return result.text();
}
