import { looseName } from '../../../core/diagnostics/suggest.ts';
import { showText } from '../../messages.ts';
import type { SourceColumn } from '../format.ts';
import { Fault } from './datum.ts';

export const ABSENT = -1;

type Wanted = Pick<SourceColumn, 'name' | 'inferred'>;

/**
 * Whether, in the records at `within`, `name` is another field than the `declared` one that it nearly equals.
 * `isBeside` says that the record in hand has both.
 */
export type IsTwin = (within: string, declared: string, name: string, isBeside: boolean) => boolean;

/** Finds wanted fields among those of a record: by exact name, or a declared one ignoring case, spaces, `_` and `-`. */
export class Matcher {
  private readonly exact = new Map<string, number>();
  private readonly loose = new Map<string, number>();
  private readonly known = new WeakMap<readonly string[], number[]>();
  private lastNames: readonly string[] = [];
  private lastPositions: readonly number[];

  constructor(
    private readonly wanted: readonly Wanted[],
    private readonly isTwin?: IsTwin,
    private readonly within = '',
  ) {
    for (const [i, { name, inferred }] of wanted.entries()) {
      this.exact.set(name, i);
      if (!inferred) this.loose.set(looseName(name), i);
    }
    this.lastPositions = wanted.map(() => ABSENT);
  }

  /** The position among `names` of each wanted field. */
  positionsIn(names: readonly string[]): readonly number[] {
    const { lastNames, known } = this;
    if (names === lastNames) return this.lastPositions;
    if (names.length !== lastNames.length || names.some((name, i) => name !== lastNames[i])) {
      if (!known.has(names)) known.set(names, this.match(names));
      this.lastPositions = known.get(names) as number[];
    }
    this.lastNames = names;
    return this.lastPositions;
  }

  private match(names: readonly string[]): number[] {
    const positions = this.wanted.map(() => ABSENT);
    const take = (field: number, position: number) => {
      if (positions[field] !== ABSENT) throw twoMatches(names[positions[field]], names[position], this.wanted[field]);
      positions[field] = position;
    };
    for (const [position, name] of names.entries()) {
      const field = this.exact.get(name);
      if (field !== undefined) take(field, position);
    }
    for (const [position, name] of names.entries()) {
      const field = this.loose.size === 0 || this.exact.has(name) ? undefined : this.loose.get(looseName(name));
      if (field === undefined) continue;
      const declared = this.wanted[field].name;
      const isBeside = names[positions[field]] === declared;
      if (!(this.isTwin?.(this.within, declared, name, isBeside) ?? isBeside)) take(field, position);
    }
    return positions;
  }
}

/** The position among `names` of each wanted name, for a single record. */
export function matchNames(wanted: readonly string[], names: readonly string[], isTwin?: IsTwin): readonly number[] {
  return new Matcher(
    wanted.map((name) => ({ name })),
    isTwin,
  ).positionsIn(names);
}

function twoMatches(first: string, second: string, { name }: Wanted): Fault {
  return new Fault(
    'repeated-column',
    (place) => `${showText(first)} and ${showText(second)} in ${place} both match the name ${showText(name)}`,
    'declare the one that you mean by its exact name, or rename one',
  );
}
