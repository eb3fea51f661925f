// The names of a file's columns, and how a table's columns are found among them.

import { closestName, looseName } from '../../core/diagnostics/suggest.ts';
import type { Failure } from '../../core/values/failure.ts';
import { memoized } from '../../core/values/memoized.ts';
import { failureAt, showNames, showText } from '../messages.ts';
import type { SourceColumn } from './format.ts';

const CSV_ADVICE = 'if this line is not the header, see the options `skip`, `header` and `separator`';

/** The names of a file's columns, and where they stand. */
export interface Header {
  readonly file: string;
  readonly line: number;
  readonly names: readonly string[];
}

/** What a file says of its columns. */
export interface Heading {
  readonly hasHeader: boolean;
  /** Without a header, its `line` is that of the first row, and the names are `column1`, `column2` and so on. */
  readonly header: Header;
  /** The positions of the columns that a header leaves without a name of their own. */
  readonly unnamed: ReadonlySet<number>;
  /** The names that the file really has, if `header` has been filled up with columns that it may do without. */
  readonly present?: readonly string[];
  /** The hint for a missing column, in place of that for CSV. It is empty if no option could help. */
  readonly advice?: string;
}

/** For a format that stores the names of its columns apart from its rows. */
export function fixedHeading(file: string, names: readonly string[]): Heading {
  return { hasHeader: true, header: { file, line: 1, names }, unnamed: new Set(), advice: '' };
}

/** The position of each column among a row's cells: by its name, or without a header by its order. */
export function positionsOf(
  { hasHeader, header, unnamed, advice }: Heading,
  columns: readonly Pick<SourceColumn, 'name' | 'inferred'>[],
): number[] {
  const numberIn = (name: string) => Number(/^column(\d+)$/.exec(name)?.[1]) - 1;
  if (hasHeader) {
    // A column that takes its name from a merged cell can also be called by its position.
    const ownName = ({ name }: { name: string }) =>
      unnamed.has(numberIn(name)) && !header.names.includes(name) ? header.names[numberIn(name)] : name;
    return locateColumns(header, columns.map(ownName), advice);
  }
  return columns.map(({ name, inferred }, index) => {
    const position = inferred && numberIn(name) >= 0 ? numberIn(name) : index;
    if (position < header.names.length) return position;
    const message = `${showText(name)} is column ${position + 1}, but the first row ends after column ${header.names.length}`;
    throw failureAt(
      header.file,
      header.line,
      'missing-column',
      message,
      advice ?? 'see the options `separator` and `skip`',
    );
  });
}

/** A header as it shows: every kind of space is a space, and a character without width is nothing. */
export function visibleName(text: string): string {
  if (/^[ -~]*$/.test(text)) return text.trim();
  return text
    .replace(/[\p{Cf}\p{DI}]/gu, '')
    .replace(/\p{Zs}/gu, ' ')
    .trim()
    .normalize('NFC');
}

/** A column without a name is called by its position. A second one of a name gets `_2`, or the first number that is free. */
export function columnNames(written: readonly string[]): string[] {
  const taken = new Set(written);
  const counts = new Map<string, number>();
  const named = new Set<string>();
  return written.map((given, i) => {
    if (given && !named.has(given)) {
      named.add(given);
      return given;
    }
    const base = given || `column${i + 1}`;
    let name = base;
    while (taken.has(name)) {
      counts.set(base, (counts.get(base) ?? 1) + 1);
      name = `${base}_${counts.get(base)}`;
    }
    taken.add(name);
    return name;
  });
}

/** The position of each wanted column: by its exact name, or else ignoring case, spaces, `_` and `-`. */
export function locateColumns(header: Header, wanted: readonly string[], advice = CSV_ADVICE): number[] {
  const positions = matchColumns(header, wanted);
  if (positions.includes(-1)) throw missingColumn(header, wanted[positions.indexOf(-1)], new Set(positions), advice);
  return positions;
}

/** As `locateColumns`, with -1 for a column that is missing. */
export function matchColumns(header: Header, wanted: readonly string[]): number[] {
  const { exact, loose } = indexOf(header.names);
  const taken = new Set(wanted.flatMap((name) => exact.get(name) ?? []));
  return wanted.map((name) => {
    const found = exact.get(name) ?? loose.get(looseName(name))?.filter((position) => !taken.has(position)) ?? [];
    if (found.length === 0) return -1;
    if (found.length > 1) throw repeatedColumn(header, name, found);
    taken.add(found[0]);
    return found[0];
  });
}

/** The files of a glob often share one array of names. */
const indexOf = memoized((names: readonly string[]) => ({
  exact: positionsBy(names, (name) => name),
  loose: positionsBy(names, looseName),
}));

function positionsBy(names: readonly string[], keyOf: (name: string) => string): Map<string, number[]> {
  const positions = new Map<string, number[]>();
  for (const [position, key] of names.map(keyOf).entries()) {
    if (!positions.get(key)?.push(position)) positions.set(key, [position]);
  }
  return positions;
}

function missingColumn(
  { file, line, names }: Header,
  name: string,
  taken: ReadonlySet<number>,
  advice: string,
): Failure {
  const free = names.filter((_, position) => !taken.has(position));
  const closest = closestName(name, free) ?? free.find((other) => abbreviates(looseName(name), looseName(other)));
  const hint = closest ? `did you mean ${showText(closest)}?` : advice || undefined;
  return failureAt(
    file,
    line,
    'missing-column',
    `there is no column ${showText(name)}; the file has ${showNames(names)}`,
    hint,
  );
}

/** Whether one name is the other with letters left out, as `qty` is `quantity`. */
function abbreviates(a: string, b: string): boolean {
  const [short, long] = a.length < b.length ? [a, b] : [b, a];
  let matched = 0;
  for (let i = 0; i < long.length; i++) if (long[i] === short[matched]) matched++;
  return short.length >= 3 && matched === short.length && (short[0] === long[0] || long.includes(short));
}

function repeatedColumn({ file, line, names }: Header, name: string, [first, second]: readonly number[]): Failure {
  return failureAt(
    file,
    line,
    'repeated-column',
    `columns ${first + 1} and ${second + 1} both match the name ${showText(name)}`,
    `declare it by its exact header, ${showText(names[first])} or ${showText(names[second])}`,
  );
}
