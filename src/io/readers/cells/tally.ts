// What a reading learns of a table's cells that no single cell shows. It is judged once all the files have been read.
import { STRING } from '../../../core/typed/type.ts';
import { Failure } from '../../../core/values/failure.ts';
import { USUAL_CENTURY } from '../../../core/values/moment.ts';
import type { Exact } from '../../../core/values/value.ts';
import { failureAt, showDeclaration, showText } from '../../messages.ts';
import type { Input, SourceColumn } from '../format.ts';
import type { Sighting } from './cells.ts';
import { INFER_AGAIN } from './misfit.ts';

/** Up to this year, a date that the usual rule puts in this century may well be meant so. */
const LATEST_LIKELY_YEAR = 2039;

export interface Count {
  count: number;
  first: Sighting | null;
}

export interface ColumnTally {
  /** The usual marks for nothing that were read as null. */
  readonly marks: Count;
  /** The infinite numbers that were read as null. */
  readonly infinities: Count;
  /** The cells that lost the apostrophe before a formula. */
  readonly formulas: Count;
  /** The cells of text that are `\N`, and stay so. */
  readonly dumpedNulls: Count;
  /** The first cell with each year that was written in two digits, by the year that the usual rule made of it. */
  readonly shortYears: Record<number, Sighting>;
  /** In an inferred `Int` column: the first number such as `2019-` or `(1)`, and whether any has a thousands mark. */
  oddSign: Sighting | null;
  hasThousands: boolean;
  /** In a declared column of fractions: the first number with `%`, and the first without it that is 1 or more. */
  percent: Sighting | null;
  bare: Sighting | null;
}

export function newColumnTally(): ColumnTally {
  const none = () => ({ count: 0, first: null });
  const counts = { marks: none(), infinities: none(), formulas: none(), dumpedNulls: none() };
  return { ...counts, shortYears: {}, oddSign: null, hasThousands: false, percent: null, bare: null };
}

/** Where in the tally a number belongs, if it is the first of its kind. Beside `48%`, `0.3` is a fraction, but `30` is in doubt. */
export function unseenForm(tally: ColumnTally, isPercent: boolean, digits: Exact, scale: number) {
  if (isPercent) return tally.percent ? null : 'percent';
  return tally.bare || Math.abs(Number(digits)) < 10 ** scale ? null : 'bare';
}

/** Words a note from a function that puts the count before a noun, and from the first such text. */
type Wording = (amount: (noun: string) => string, first: string) => string;

/** What every reading tells of, whatever its column. */
const FINDINGS = {
  header: (amount) => `this row repeats the header; left out ${amount('such row')}`,
  leftOut: (_, first) =>
    `the row that starts with ${first} looks like data, but the options count it as header or footer`,
  withoutRows: (amount, first) => `there is no ${first} here; took no rows from ${amount('such value')}`,
  staleResult: (amount) =>
    `the workbook says that its formulas have not been computed; read ${amount('stored result')} that may be out of date (\`formulas: 'keep'\` turns this note off)`,
} satisfies Record<string, Wording>;

type Finding = keyof typeof FINDINGS;

export class Tally {
  private readonly findings = new Map<Finding, Count>();
  private total: Sighting | null = null;
  /** Those since the last `endFile`, and the sums of those before. */
  private readonly latest = new Map<string, ColumnTally>();
  private readonly columns = new Map<string, ColumnTally>();

  add(finding: Finding, place: Sighting): void {
    const counted = this.findings.get(finding) ?? { count: 0, first: place };
    this.findings.set(finding, counted);
    counted.count++;
  }

  get hasTotal(): boolean {
    return this.total !== null;
  }

  /** For a row that is kept, although it seems to sum up its neighbours. */
  noteTotal(place: Sighting): void {
    this.total ??= place;
  }

  of({ name }: SourceColumn): ColumnTally {
    const tally = this.latest.get(name) ?? newColumnTally();
    this.latest.set(name, tally);
    return tally;
  }

  /** What the current file has shown that could lead to a refusal. */
  knowledge(): unknown {
    return Array.from(this.latest, ([name, it]) => [
      name,
      Object.keys(it.shortYears),
      ...[it.oddSign, it.hasThousands, it.percent, it.bare].map(Boolean),
    ]);
  }

  /** Within a file, it rises with each row or cell that every reading tells of. */
  notes(): number {
    let count = 0;
    for (const counted of this.findings.values()) count += counted.count;
    for (const { formulas } of this.latest.values()) count += formulas.count;
    return count;
  }

  endFile(): void {
    for (const [name, own] of this.latest) {
      const all = this.columns.get(name) ?? newColumnTally();
      this.columns.set(name, all);
      for (const kind of ['marks', 'infinities', 'formulas', 'dumpedNulls'] as const) {
        all[kind].count += own[kind].count;
        all[kind].first ??= own[kind].first;
      }
      Object.assign(all.shortYears, { ...own.shortYears, ...all.shortYears });
      for (const kind of ['oddSign', 'percent', 'bare'] as const) all[kind] ??= own[kind];
      all.hasThousands ||= own.hasThousands;
    }
    this.latest.clear();
  }

  /** Throws if the cells cannot be trusted together, and otherwise tells what the reading left out or changed. */
  finish({ note, isFirstLoad }: Pick<Input, 'note' | 'isFirstLoad'>): void {
    this.endFile();
    for (const [name, tally] of this.columns) {
      refuseTornYears(name, tally);
      refuseDistantYears(name, tally);
      refuseOddSign(name, tally);
      refuseBareAmongPercents(name, tally);
    }
    const tell = (counts: readonly Count[], say: Wording) => {
      const first = counts.find(({ first }) => first)?.first;
      const sum = counts.reduce((all, { count }) => all + count, 0);
      const amount = (noun: string) => `${sum} ${noun}${sum === 1 ? '' : 's'}`;
      if (first) note?.(`${first.file}:${first.line}: ${say(amount, showText(first.text.trim()))}`);
    };
    const columns = [...this.columns.values()];
    for (const [finding, counted] of this.findings) tell([counted], FINDINGS[finding]);
    tell(
      [{ count: 1, first: this.total }],
      (_, first) =>
        `the row under ${first} seems to sum up its neighbours, and is read as data; leave such rows out of a sum (\`footer: 0\` turns this note off)`,
    );
    for (const { shortYears } of columns) {
      const latest = Math.max(...Object.keys(shortYears).map(Number));
      if (latest > LATEST_LIKELY_YEAR)
        tell(
          [{ count: 1, first: shortYears[latest] }],
          (_, first) => `read ${first} as a date in ${latest} (the option \`century\` changes this)`,
        );
    }
    tell(
      columns.map(({ infinities }) => infinities),
      (amount, first) => `${first} is infinite; read ${amount('such number')} as null`,
    );
    tell(
      isFirstLoad ? columns.map(({ marks }) => marks) : [],
      (amount, first) =>
        `${first} is a mark for nothing; read ${amount('such cell')} as null (\`nulls: []\` turns this off)`,
    );
    tell(
      columns.map(({ dumpedNulls }) => dumpedNulls),
      (amount, first) =>
        `${first} is how databases write null, but in a column of text it stays text; to read ${amount('such cell')} as null, add \`nulls: ['\\N']\` (\`nulls: []\` turns this note off)`,
    );
    tell(
      columns.map(({ formulas }) => formulas),
      (amount) =>
        `took the apostrophe off ${amount('cell')} that a spreadsheet would run as a formula (\`formulas: 'keep'\` turns this off)`,
    );
  }
}

/**
 * Years of two digits lie on a circle, which the usual rule cuts between 68 and 69. A column is torn if the rule puts some
 * of its years far into the future, and others are in the last century or lie closer to them across that cut.
 */
function refuseTornYears(column: string, { shortYears }: ColumnTally): void {
  const years = Object.keys(shortYears).map(Number);
  const [earliest, latest] = [years[0], years[years.length - 1]];
  if (years.length < 2 || latest <= LATEST_LIKELY_YEAR) return;
  const gaps = years.slice(1).map((year, i) => year - years[i]);
  const widest = Math.max(...gaps);
  if (earliest >= 2000 && widest < earliest + 100 - latest) return;
  const before = years[gaps.lastIndexOf(widest)];
  const middle = before + Math.ceil(widest / 2);
  const decade = middle - (middle % 10);
  const first = (decade > before ? decade : middle) - 100;
  const [late, early] = [shortYears[latest], shortYears[earliest]];
  throw new Failure(
    'ambiguous-century',
    `${late.file}:${late.line}: ${showText(late.text)} in column ${showText(column)} would be in ${latest}, but ${showText(early.text)} in ${earliest}`,
    `name the first of the hundred years that the dates lie in: \`century: ${first}\` reads them as ${first} to ${first + 99}, and \`century: ${USUAL_CENTURY}\` as here`,
  );
}

/** With no date near the present, a column is more likely one of births than of plans. */
function refuseDistantYears(column: string, { shortYears }: ColumnTally): void {
  const [earliest] = Object.keys(shortYears).map(Number);
  if (earliest === undefined || earliest <= LATEST_LIKELY_YEAR) return;
  const { file, line, text } = shortYears[earliest];
  throw new Failure(
    'ambiguous-century',
    `${file}:${line}: ${showText(text)} in column ${showText(column)} may be in ${earliest - 100} or in ${earliest}`,
    `name the first of the hundred years that the dates lie in: \`century: ${LATEST_LIKELY_YEAR - 99}\` reads it as ${earliest - 100}, and \`century: ${USUAL_CENTURY}\` as ${earliest}`,
  );
}

function refuseBareAmongPercents(column: string, { percent, bare }: ColumnTally): void {
  if (!percent || !bare) return;
  throw failureAt(
    bare.file,
    bare.line,
    'ambiguous-percentage',
    `${showText(bare.text)} in column ${showText(column)} may be a percentage without its sign, since ${percent.file}:${percent.line} has ${showText(percent.text)}`,
    `write it with %, or declare ${showDeclaration(column, STRING)} and convert it in a view`,
  );
}

function refuseOddSign(column: string, { oddSign, hasThousands }: ColumnTally): void {
  if (!oddSign || hasThousands) return;
  const problem = `${showText(oddSign.text)} in column ${showText(column)} does not fit Int: it may be no negative number`;
  throw new Failure('bad-value', `${oddSign.file}:${oddSign.line}: ${problem}`, INFER_AGAIN);
}
