// A row of totals fits every column, so only its label and its sums give it away.
import { COMMA, POINT, scaleWith } from '../../../core/values/numeral.ts';
import { numeralIn } from '../cells/numeral.ts';
import { isValue, type SampleRow } from './sample.ts';

const TOTAL_WORDS = new Set(
  [
    'tot total totals totale totales totalt totali totalen totaux totaal eindtotaal subtotaal subtotal subtotals subtotale grandtotal',
    'sum sums overall samtals samlet ialt summa yhteensä summe summen endsumme zwischensumme insgesamt zusammen ergebnis',
    'teilergebnis somme ensemble soma somma suma som razem ogółem łącznie celkem spolu összesen ukupno skupaj kokku kopā viso',
    'toplam jumlah tổng итог итого всего всього разом сумма общо укупно σύνολο المجموع الإجمالي جمع סהכ कुल 합계 총계 소계 計 计 σ ∑',
  ].flatMap((line) => line.split(' ')),
);
/** Compounds, and scripts without spaces between words. `All` is what pandas calls a margin. */
const TOTAL_PHRASE = /^gesamt|^i alt\b|[合総總总小][計计]|^รวม|^all(?: [a-z]+)?$/;
/** It finds each of those in a whole text, and some more. */
export const ANY_TOTAL = new RegExp(
  `(?<![a-z])(?:(?:${[...TOTAL_WORDS].join('|')}|all)(?![a-z])|gesamt|i alt|รวม)|[計计]`,
);
const SUBTOTAL = /sub-?tot|sous-total|zwischensumme|teilergebnis|小[計计]|소계/i;
const BETWEEN_WORDS = /[\s!-@[-`{-~]+/;
/** Rows that may follow the totals. */
const SUMMARY =
  /^(?:average|avg|mean|median|min|max|count|std|(?:closing )?balance|saldo|durchschnitt|mittelwert|moyenne|media)/i;
const LONGEST_LABEL = 60;
const MOST_SUMMARIES = 6;
const MOST_SUBTOTALS = 1000;
/** The share by which rounded parts may miss their total. */
const MOST_ROUNDING = 0.005;

type Texts = Pick<SampleRow, 'texts' | 'filled'>;

/** The rows that only sum up others. */
export interface Totals {
  readonly first?: SampleRow;
  readonly last?: SampleRow;
  readonly subtotals: readonly SampleRow[];
}

export function isTotalLabel(text: string): boolean {
  if (text.length > LONGEST_LABEL || !Number.isNaN(Number(text))) return false;
  const label = text.trim().toLowerCase().replace(/["״]/g, '');
  return TOTAL_PHRASE.test(label) || label.split(BETWEEN_WORDS).some((word) => TOTAL_WORDS.has(word));
}

/** False only if no cell in this text of many rows is a total's label. */
export function mayHaveTotalLabel(text: string): boolean {
  return ANY_TOTAL.test(text.toLowerCase().replace(/["״]/g, ''));
}

export function hasTotalLabel({ texts }: Texts): boolean {
  return texts.some(isTotalLabel);
}

/**
 * `body` has the first and the last rows of data, and `allRows` gives every row from the first of them on. It is read
 * only if a label in `body` suggests totals, and only for as long as the sums bear that out.
 */
export async function findTotals(
  body: readonly SampleRow[],
  allRows: () => AsyncIterable<readonly SampleRow[]>,
): Promise<Totals | null> {
  const labelled = body.filter(hasTotalLabel);
  const first = labelled.length === 1 && labelled[0] === body[0] && saysOnlyTotal(body[0]) ? body[0] : undefined;
  const lasts = new Map(lastCandidates(body).map((row) => [row.line, row]));
  let mayHaveSubtotals = body.some((row, i) => i > 1 && labelled.includes(row) && !isCategory(row, body[i - 1]));
  if (!first && lasts.size === 0 && !mayHaveSubtotals) return null;

  const positions = [...new Set([...labelled, ...lasts.values()].flatMap((row) => summedPositions(row, body)))];
  // Of all rows, of those without a word for total, and of those since the last such word.
  let [all, parts, group] = [new Sums(positions), new Sums(positions), new Sums(positions)];
  const subtotals: SampleRow[] = [];
  for await (const rows of allRows()) {
    for (const row of rows) {
      const last = lasts.get(row.line);
      if (last && all.areIn(last, body)) return { last, subtotals: [] };
      if (last && parts.areIn(last, body)) return { last, subtotals };
      all.add(row);
      if (!hasTotalLabel(row)) {
        parts.add(row);
        group.add(row);
        continue;
      }
      mayHaveSubtotals &&= group.count > 0 && group.areIn(row, body);
      if (!first && lasts.size === 0 && !mayHaveSubtotals) return null;
      if (subtotals.length < MOST_SUBTOTALS) subtotals.push(row);
      group = new Sums(positions);
    }
  }
  if (first && parts.count > 1 && parts.areIn(first, body)) return { first, subtotals: [] };
  return mayHaveSubtotals ? { subtotals } : null;
}

/** A row such as `2020,Total,3` that sums up the rows next to it, up to the next such row. It is data, but doubles a sum. */
export function findCategoryTotal(rows: readonly SampleRow[]): SampleRow | undefined {
  const ends = [-1, ...rows.flatMap((row, i) => (hasTotalLabel(row) ? i : [])), rows.length];
  const sumsUp = (row: SampleRow, group: readonly SampleRow[]) => {
    const sums = new Sums(summedPositions(row, rows));
    for (const member of group) sums.add(member);
    return group.length > 1 && sums.areIn(row, rows);
  };
  for (let i = 1; i < ends.length - 1; i++) {
    const row = rows[ends[i]];
    const groups = [rows.slice(ends[i - 1] + 1, ends[i]), rows.slice(ends[i] + 1, ends[i + 1])];
    if (saysOnlyTotal(row) && groups.some((group) => sumsUp(row, group))) return row;
  }
}

/** The rows at the end that have a word for total or no label, if only other summaries follow them. */
function lastCandidates(body: readonly SampleRow[]): SampleRow[] {
  const last = body.slice(1).slice(-MOST_SUMMARIES);
  const isCandidate = (row: SampleRow) => hasTotalLabel(row) || lacksLabel(row, body.slice(0, body.indexOf(row)));
  return last.slice(1 + last.findLastIndex((row) => !isCandidate(row) && !SUMMARY.test(row.label))).filter(isCandidate);
}

/** `Grand total` does, and `Total users` does not. */
function saysOnlyTotal({ texts }: SampleRow): boolean {
  const words = (texts.find(isTotalLabel) ?? '').split(BETWEEN_WORDS).filter(Boolean);
  return words.every((word) => isTotalLabel(word) || /^grand$/i.test(word));
}

/** In statistics, `2020,Total,3` below `2020,Men,2` is a row like any other: it has all its cells, and shares a key. */
export function isCategory(row: Texts, above: Texts): boolean {
  const sharesKey = row.texts.some((text, i) => text.trim() !== '' && text === above.texts[i]);
  return sharesKey && row.filled >= above.filled && !row.texts.some((text) => SUBTOTAL.test(text));
}

/** Whether the row has nothing but numbers, and leaves blank a column that every row above it fills. */
function lacksLabel({ kinds }: SampleRow, above: readonly SampleRow[]): boolean {
  const isEmpty = (kind: string | undefined) => kind === undefined || kind === 'blank' || kind === 'mark';
  const isLabel = (position: number) =>
    isEmpty(kinds[position]) && above.every((row) => !isEmpty(row.kinds[position]) || row.kinds[position] === 'mark');
  // Among numbers, a missing one is a label only if it comes first.
  const labels = [...above[0].kinds.keys()].filter(
    (i) => i === 0 || !isValue(above[0].kinds[i]) || above[0].kinds[i] === 'moment' || isEmpty(above[0].kinds[i - 1]),
  );
  return above.length > 1 && kinds.every((kind) => kind === 'number' || isEmpty(kind)) && labels.some(isLabel);
}

/** The row's numbers, but for one that only counts the rows, since 3 is also the sum of 1 and 2. */
function summedPositions(row: SampleRow, body: readonly SampleRow[]): number[] {
  const above = body.filter(({ line }) => line < row.line).slice(-2);
  const countsOn = (i: number) =>
    above.length > 0 && above.every(({ texts }, j) => Number(texts[i]) + above.length - j === Number(row.texts[i]));
  return [...row.kinds.keys()].filter((i) => row.kinds[i] === 'number' && !(i === 0 && countsOn(i)));
}

/** The sums of some columns. The decimal mark may not be known yet, so each is kept under both. */
class Sums {
  private readonly sums: Map<number, number[]>;
  count = 0;

  constructor(positions: readonly number[]) {
    this.sums = new Map(positions.map((position) => [position, [0, 0]]));
  }

  add({ texts }: SampleRow): void {
    this.count++;
    for (const [position, sums] of this.sums) {
      for (const [i, { value }] of amountsIn(texts[position] ?? '').entries()) sums[i] += value;
    }
  }

  /** Under a word for total, one sum is enough, since other columns may have means. Without it, half must be sums. */
  areIn(row: SampleRow, body: readonly SampleRow[]): boolean {
    const isSum = ({ value, unit }: Amount, sum: number) =>
      Math.abs(value - sum) <=
      Math.min((unit * this.count) / 2, MOST_ROUNDING * Math.abs(value)) + 1e-9 * Math.abs(value) + 1e-9;
    const positions = summedPositions(row, body);
    const telling = positions.filter((position) => amountsIn(row.texts[position])[0].value !== 0);
    const isLabelled = hasTotalLabel(row);
    const sums = (telling.length > 0 || !isLabelled ? telling : positions).filter((position) =>
      amountsIn(row.texts[position]).some((amount, i) => isSum(amount, this.sums.get(position)?.[i] ?? 0)),
    );
    if (isLabelled) return sums.length > 0;
    const isNumbered = positions.length < row.kinds.filter((kind) => kind === 'number').length;
    return sums.length > 0 && 2 * sums.length >= telling.length && !(isNumbered && this.count < 3);
  }
}

interface Amount {
  readonly value: number;
  /** The worth of its last digit. */
  readonly unit: number;
}

/** The number as read with a decimal point, and as read with a decimal comma. Empty for any other text. */
function amountsIn(text: string): Amount[] {
  const numeral = numeralIn(text);
  if (!numeral) return [];
  return [POINT, COMMA].map((mark) => {
    const unit = 10 ** -scaleWith(numeral, mark);
    return { value: Number(numeral.digits) * unit, unit };
  });
}
