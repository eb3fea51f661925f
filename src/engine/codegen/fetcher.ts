// A write to a large table mostly waits for memory: for the key's index, then the row, then whatever its listeners look up.
// The processor takes little longer over eight cache misses than over one, if it sees them within a hundred instructions.
// So each step of a write begins with straight code that reads all that the step will need. What it reads is thrown away,
// and so the code may be out of date.

import { tuning } from '../state/build-threshold.ts';
import type { HashIndex } from '../state/hash-index.ts';
import type { Numbers } from '../state/numbers.ts';
import { columnBit } from '../state/relation.ts';
import type { Table } from '../state/table.ts';

/** However many views and columns a table has, a write looks no further than this. */
const MOST_LOOKUPS = 4;
const MOST_COLUMNS = 20;
const SAMPLED_KEYS = 64;

/** A listener finds a row in `index` by the cell of the table's column `id`, and then reads `arrays` there. */
export interface Lookup {
  readonly id: number;
  readonly index: HashIndex;
  readonly arrays: readonly Numbers[];
  /** An array that it reads too, which has two numbers for each row. */
  readonly pairs?: Numbers;
}

function isLarge({ direct }: HashIndex): boolean {
  return direct.flat.length >= tuning.uncachedRows;
}

/** Ids mostly come in order, and then a row is at a fixed distance from its key. This gives it, if a quarter have the same. */
function usualDistance({ direct: { flat } }: HashIndex): number | null {
  const counts = new Map<number, number>();
  let found = 0;
  for (let i = 0; i < SAMPLED_KEYS; i++) {
    const key = Math.floor((i * flat.length) / SAMPLED_KEYS);
    if (!flat[key]) continue;
    found++;
    counts.set(flat[key] - key, (counts.get(flat[key] - key) ?? 0) + 1);
  }
  return [...counts].find(([, count]) => count > 1 && 4 * count >= found)?.[0] ?? null;
}

/** Writes the body of a function of `used` that gives a `Fetcher`. */
export class FetcherWriter {
  readonly used: unknown[] = [];
  private names = 0;

  constructor(
    private readonly table: Table,
    private readonly lookups: Iterable<Lookup>,
  ) {}

  write(): string {
    const { table } = this;
    const lookups = [...this.lookups].filter(({ index }) => isLarge(index)).slice(0, MOST_LOOKUPS);
    const { columns, ids, primary, watched, weights } = table;
    const isPresent = (numbers: Numbers) => numbers.flat.length > 0;
    const compared = columns.filter((it) => isPresent(it) && it !== primary?.columns[0]).slice(0, MOST_COLUMNS);
    const read = columns.filter((it, i) => isPresent(it) && watched & columnBit(ids[i])).slice(0, MOST_COLUMNS);
    const indexes = table.indexes.slice(0, MOST_LOOKUPS);
    const heads = indexes
      .filter(isLarge)
      .map((index) => ({ id: ids[columns.indexOf(index.columns[0])], index, arrays: [] }));
    const cellsOf = (row: string, arrays: readonly Numbers[]) => arrays.map((it) => this.fetch(it, row));
    const linksOf = (row: string, side: number) => indexes.map(({ links }) => this.at(links, `2 * ${row} + ${side}`));
    const removed = (row: string) => [
      ...cellsOf(row, [...read, weights]),
      ...linksOf(row, 0).map((it) => `bits ^= ${it};`),
    ];
    const neighbours = [0, 1].flatMap((side) =>
      linksOf('row', side).map((other, i) => this.fetch(indexes[i].links, `2 * ${other}`)),
    );
    const byCell = (id: number) => this.at(table.byId[id], 'row');
    const byValue = (id: number) => `values[${ids.indexOf(id)}]`;
    const inTable = (all: readonly Lookup[]) => all.filter(({ id }) => ids.includes(id) && isPresent(table.byId[id]));
    const [own, key] = [inTable(lookups), ids[columns.indexOf(primary?.columns[0] as never)]];
    const methods = {
      'beforeUpsert(values)': [
        ...this.find(byValue(key), (row) => cellsOf(row, compared)),
        ...this.lookUp(own, byValue, false),
      ],
      'beforeDelete(values)': this.find('values[0]', removed),
      'beforeInsert(row)': this.lookUp(inTable([...lookups, ...heads]), byCell, true),
      'beforeUpdate(row, values)': [...cellsOf('row', compared), ...this.lookUp(own, byValue, true)],
      'beforeRemove(row)': [...removed('row'), ...neighbours, ...this.lookUp(own, byCell, true)],
    };
    const written = Object.entries(methods).map(
      ([head, lines]) => `${head} {\nlet bits = 0;\n${lines.join('\n')}\nthis.fetched = bits & 1;\n},`,
    );
    const declared = this.used.map((_, i) => `const array${i} = used[${i}];`);
    return `'use strict';\n${declared.join('\n')}\nreturn {\nfetched: 0,\n${written.join('\n')}\n};`;
  }

  /** Reads the table's own index at a key, and with it what `inRow` does of the row that the key is likely to have. */
  private find(key: string, inRow: (row: string) => string[]): string[] {
    const { primary } = this.table;
    const distance = primary && isLarge(primary) ? usualDistance(primary) : null;
    if (!primary || distance === null) return [];
    const inRange = `key + ${distance} >= 0 && key + ${distance} < ${this.name(this.table.weights)}.length`;
    return [
      `const key = ${this.place(primary, key)};`,
      this.fetch(primary.direct, 'key'),
      `const row = ${inRange} ? key + ${distance} : 0;`,
      ...inRow('row'),
    ];
  }

  /** With `follows`, it goes on to the rows that are found, once the first reads are all under way. */
  private lookUp(lookups: readonly Lookup[], keyOf: (id: number) => string, follows: boolean): string[] {
    const [first, second]: string[][] = [[], []];
    for (const { id, index, arrays, pairs } of lookups) {
      const [key, row] = [`key${this.names}`, `row${this.names++}`];
      first.push(
        `const ${key} = ${this.place(index, keyOf(id))}, ${row} = ${this.at(index.direct, key)};`,
        `bits ^= ${row};`,
      );
      const distance = arrays.length > 0 ? usualDistance(index) : null;
      if (distance !== null) first.push(...arrays.map((it) => this.fetch(it, `Math.max(${key} + ${distance}, 0)`)));
      else if (follows) second.push(...arrays.map((it) => this.fetch(it, row)));
      if (follows && pairs) second.push(this.fetch(pairs, `2 * ${row}`));
    }
    return [...first, ...second];
  }

  /** Code for the place of a key in `direct`, or 0 if it has none. */
  private place({ direct }: HashIndex, key: string): string {
    return `(typeof ${key} === 'number' && ${key} >>> 0 < ${this.name(direct)}.length ? ${key} | 0 : 0)`;
  }

  private fetch(numbers: Numbers, place: string): string {
    return `bits ^= ${this.at(numbers, place)};`;
  }

  private at(numbers: Numbers, place: string): string {
    return `${this.name(numbers)}.flat[${place}]`;
  }

  private name(numbers: Numbers): string {
    if (!this.used.includes(numbers)) this.used.push(numbers);
    return `array${this.used.indexOf(numbers)}`;
  }
}
