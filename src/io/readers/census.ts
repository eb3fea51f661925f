// Which of a table's fields one reading of its files has met, and which other fields.
// A nullable field may be absent from every row, so only the fields beside it can show that its name is wrong.

import { looseName } from '../../core/diagnostics/suggest.ts';
import { showName } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import { showText } from '../messages.ts';
import type { SourceColumn } from './format.ts';

/** Where an object's keys are data, such as ids, their number has no bound. */
export const MOST_UNDECLARED = 10_000;
const SHORTEST = 4;
const SHORTEST_WITH_WRONG_VOWEL = 6;
const VOWELS = /^[aeiou]{2}$/;
const LETTERS = /^\p{L}+$/u;

/** Is shown the names of each record, and the position of each wanted field among them, or -1. */
export type Observer = (names: readonly string[], positions: readonly number[]) => void;

/** The records at one path: the rows themselves, or those in a field of theirs. */
interface Records {
  /** The wanted fields that no record has had. */
  readonly absent: Map<string, SourceColumn>;
  readonly present: Set<string>;
  /** The other fields and the inferred ones, each with the place where it was first met. */
  readonly undeclared: Map<string, string>;
}

/** The path of the rows themselves is empty. */
export function pathTo(within: string, name: string): string {
  return within ? `${within}.${showName(name)}` : showName(name);
}

/** By path, which of the wanted fields and which others have occurred. */
export class Census {
  readonly records = new Map<string, Records>();
  /** What the current file alone has had, each field with its path. */
  private inFile = { wanted: new Set<string>(), others: new Set<string>() };

  knowledge(): unknown {
    return [[...this.inFile.wanted], [...this.inFile.others]];
  }

  endFile(): void {
    this.inFile = { wanted: new Set(), others: new Set() };
  }

  /** `place` says where the reading stands. All the observers of one path share its `Records`. */
  observer(columns: readonly SourceColumn[], within: string, place: () => string): Observer {
    const records = this.records.get(within) ?? { absent: new Map(), present: new Set(), undeclared: new Map() };
    this.records.set(within, records);
    const { absent, present, undeclared } = records;
    for (const column of columns) if (!present.has(column.name)) absent.set(column.name, column);
    let observed = new WeakSet<readonly string[]>();
    let { inFile } = this;
    let last: readonly string[] | undefined;
    return (names, positions) => {
      if (inFile !== this.inFile) [inFile, observed, last] = [this.inFile, new WeakSet(), undefined];
      if (names === last) return;
      last = names;
      if (observed.has(names)) return;
      observed.add(names);
      const { wanted, others } = inFile;
      for (const [i, { name }] of columns.entries()) {
        if (positions[i] < 0) continue;
        wanted.add(`${within}\0${name}`);
        if (absent.delete(name)) present.add(name);
      }
      const taken = new Set(positions.filter((_, i) => !columns[i].inferred));
      for (const [i, name] of names.entries()) {
        if (taken.has(i)) continue;
        if (others.size < MOST_UNDECLARED) others.add(`${within}\0${name}`);
        if (!undeclared.has(name) && undeclared.size < MOST_UNDECLARED) undeclared.set(name, place());
      }
    };
  }

  /** Call it after the last row. It fails if a field that never occurred is a likely misspelling of one that did. */
  refuseMisspelt(): void {
    for (const [within, { absent, undeclared }] of this.records) {
      for (const { name, inferred } of absent.values()) {
        const loose = looseName(name);
        const twin = inferred ? undefined : [...undeclared].find(([other]) => isSlip(loose, looseName(other)));
        if (!twin) continue;
        const [other, place] = [showText(twin[0]), twin[1]];
        throw new Failure(
          'missing-column',
          `${place}: no row has the field ${showText(pathTo(within, name))}, but there is a field ${other}`,
          `did you mean ${other}? If they are different fields, declare both`,
        );
      }
    }
  }
}

/**
 * Two neighbouring letters swapped, an inner letter left out, or a wrong inner vowel. Any other difference of one
 * character too often lies between real names: `line1` and `line2`, `tag` and `tags`, `height` and `weight`.
 */
function isSlip(a: string, b: string): boolean {
  const [short, long] = a.length < b.length ? [a, b] : [b, a];
  if (short.length < SHORTEST || long.length > short.length + 1) return false;
  let at = 0;
  while (at < short.length && short[at] === long[at]) at++;
  const agreeAfter = (inShort: number, inLong: number) => short.slice(at + inShort) === long.slice(at + inLong);
  const isInner = at > 0 && at < long.length - 1;
  if (short.length < long.length) {
    return (isInner || long[at] === long[at - 1]) && LETTERS.test(long[at]) && agreeAfter(0, 1);
  }
  if (short[at] === long[at + 1] && short[at + 1] === long[at]) {
    return LETTERS.test(long.slice(at, at + 2)) && agreeAfter(2, 2);
  }
  return isInner && long.length >= SHORTEST_WITH_WRONG_VOWEL && VOWELS.test(short[at] + long[at]) && agreeAfter(1, 1);
}
