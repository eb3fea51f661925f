// Matching a path against a glob. Each part of the pattern takes all the places in the path at which it may start, and gives
// all at which it may end, so the time is at most the product of their lengths. A regular expression would go back and try
// again, which for `*a*a*a*a*a*a*b` takes minutes.

import { Failure } from '../core/values/failure.ts';

const MAX_RANGE = 10_000;
const NAMED_CLASSES = new Map(
  Object.entries({
    alnum: 'a-zA-Z0-9',
    alpha: 'a-zA-Z',
    ascii: '\\0-\\x7f',
    blank: ' \\t',
    cntrl: '\\0-\\x1f\\x7f',
    digit: '0-9',
    graph: '!-~',
    lower: 'a-z',
    print: ' -~',
    punct: '!-/:-@\\[-`{-~',
    space: ' \\t-\\r',
    upper: 'A-Z',
    word: '\\w',
    xdigit: '0-9a-fA-F',
  }),
);
/** An escaped character, a class in brackets, a range in braces, a row of stars, or any other character. */
const TOKEN = /\\.|\[[!^]?.(?:(?<=\[):[a-z]+:\]|\\.|[^\]\\])*\]|\{[^{},]*\.\.[^{},]*\}|\*+|./gsu;

/** Both lists of places are in ascending order, without repeats. */
type Part = (path: string, starts: readonly number[]) => readonly number[];

/** A star or a question mark matches no slash, and not the start of a hidden name. */
export function matcherOf(pattern: string): (path: string) => boolean {
  const whole = new Parser(pattern.match(TOKEN) ?? []).sequence(false);
  return (path) => whole(path, [0]).at(-1) === path.length;
}

class Parser {
  private at = 0;
  /** The places of the braces that have a partner, and a comma between. Any other means only itself. */
  private readonly choices = new Set<number>();

  constructor(private readonly tokens: readonly string[]) {
    const open: { at: number; hasComma: boolean }[] = [];
    for (const [at, token] of tokens.entries()) {
      if (token === '{') open.push({ at, hasComma: false });
      else if (token === ',' && open.length > 0) open[open.length - 1].hasComma = true;
      const closed = token === '}' ? open.pop() : undefined;
      if (closed?.hasComma) this.choices.add(closed.at).add(at);
    }
  }

  sequence(isInBraces: boolean): Part {
    const parts: Part[] = [];
    while (!this.isAtEnd(isInBraces)) parts.push(this.part(isInBraces));
    return (path, starts) => {
      let places = starts;
      for (let i = 0; i < parts.length && places.length > 0; i++) places = parts[i](path, places);
      return places;
    };
  }

  private isAtEnd(isInBraces: boolean): boolean {
    const token = this.tokens[this.at];
    return token === undefined || (isInBraces && (token === ',' || (token === '}' && this.choices.has(this.at))));
  }

  private part(isInBraces: boolean): Part {
    const { tokens } = this;
    const at = this.at++;
    const token = tokens[at];
    if (this.choices.has(at)) {
      const options = [this.sequence(true)];
      while (tokens[this.at++] === ',') options.push(this.sequence(true));
      return anyOf(options);
    }
    if (token === '**' && (isInBraces ? '/{,' : '/').includes(tokens[at - 1] ?? '/')) {
      if (this.isAtEnd(isInBraces)) return (path, starts) => star(path, folders(path, starts));
      if (tokens[this.at] === '/') {
        this.at++;
        return folders;
      }
    }
    if (token[0] === '*') return star;
    if (token === '?') return character((_, path, start) => !isHidden(path, start));
    if (token.length > 1 && token[0] === '[') return anyOf([characterClass(token), literal(token)]);
    if (token.length > 1 && token[0] === '{') return range(token.slice(1, -1).split('..'));
    return literal(token.replace(/^\\(?=.)/s, ''));
  }
}

/** Excel keeps a hidden file `~$NAME` beside a workbook for as long as that is open. */
function isHidden(path: string, at: number): boolean {
  return (path[at] === '.' || path.startsWith('~$', at)) && (at === 0 || path[at - 1] === '/');
}

function ascending(places: readonly number[]): number[] {
  return [...new Set(places)].sort((a, b) => a - b);
}

function anyOf(options: readonly Part[]): Part {
  return (path, starts) => ascending(options.flatMap((option) => option(path, starts)));
}

function literal(text: string): Part {
  return (path, starts) => starts.filter((start) => path.startsWith(text, start)).map((start) => start + text.length);
}

const star: Part = (path, starts) => {
  const ends: number[] = [];
  for (const start of starts) {
    if (start <= (ends.at(-1) ?? -1) || isHidden(path, start)) continue;
    for (let end = start; end <= path.length && (end === start || path[end - 1] !== '/'); end++) ends.push(end);
  }
  return ends;
};

/** Any number of folders that are not hidden, each with its slash. */
const folders: Part = (path, starts) => {
  const ends = new Set(starts);
  for (const start of ends) {
    const slash = path.indexOf('/', start);
    if (slash > start && !isHidden(path, start)) ends.add(slash + 1);
  }
  return ascending([...ends]);
};

function character(fits: (character: string, path: string, start: number) => boolean): Part {
  return (path, starts) =>
    ascending(
      starts.flatMap((start) => {
        const [found = '/'] = path.slice(start, start + 2);
        return found !== '/' && fits(found, path, start) ? start + found.length : [];
      }),
    );
}

/** A range that runs backwards, as in `[z-a]`, has no character. */
function characterClass(token: string): Part {
  const isNegated = token.length > 3 && '!^'.includes(token[1]);
  const members = token.slice(isNegated ? 2 : 1, -1).matchAll(/\[:([a-z]+):\]|\\?(.)(?:-\\?(.))?/gsu);
  const tests = Array.from(members, ([, name, low, high = low]) => {
    if (name === undefined) return (it: string) => it >= low && it <= high;
    const named = new RegExp(`[${NAMED_CLASSES.get(name) ?? ''}]`);
    return (it: string) => named.test(it);
  });
  return character((it) => tests.some((test) => test(it)) !== isNegated);
}

/** `{1..12}`, `{01..12}` or `{a..f}`. */
function range(ends: readonly string[]): Part {
  const written = ends.join('..');
  if (/^([a-z]\.\.[a-z]|[A-Z]\.\.[A-Z])$/.test(written)) return characterClass(`[${ends.toSorted().join('-')}]`);
  const [low, high] = ends.map(Number).sort((a, b) => a - b);
  if (!/^\d{1,15}\.\.\d{1,15}$/.test(written) || high - low >= MAX_RANGE) {
    const message = `a range in a glob must be of letters, or of at most ${MAX_RANGE.toLocaleString('en-US')} whole numbers`;
    throw new Failure('bad-glob', message, 'write it as {a..f}, {1..12} or {01..12}');
  }
  const width = /\b0\d/.test(written) ? Math.max(...ends.map((end) => end.length)) : 0;
  const numbers = new Set(Array.from({ length: high - low + 1 }, (_, i) => String(low + i).padStart(width, '0')));
  const lengths = [...new Set(Array.from(numbers, ({ length }) => length))];
  const isNumber = (path: string, start: number, end: number) =>
    end <= path.length && numbers.has(path.slice(start, end));
  return anyOf(
    lengths.map(
      (length) => (path, starts) => starts.filter((it) => isNumber(path, it, it + length)).map((it) => it + length),
    ),
  );
}
