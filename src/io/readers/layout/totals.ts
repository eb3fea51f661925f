// A row of totals fits every column, so only its label, its gaps and its sums give it away. `findTotals` finds the rows for
// which that evidence is enough to refuse a table, and `findLikelyTotal` one for which it is only enough for a note.
import { findMeans } from './means.ts';
import { type AllRows, isEmpty, isValue, type Kind, LAST_ROWS, type SampleRow, saysNothing } from './sample.ts';
import { Sums, summedPositions } from './sums.ts';
import {
  hasTotalLabel,
  isCategory,
  isReservedLabel,
  isSummaryLabel,
  saysOnlyTotal,
  startsAsTotal,
} from './total-labels.ts';

/** Totals are looked for among so many last rows, and those without a label among fewer. */
const MOST_SUMMARIES = 30;
export const MOST_UNLABELLED = 6;
const MOST_SUBTOTALS = 1000;
/** Adding up every row costs several loads, which an ordinary entry must not cause in a table of so many lines. */
const LONG_TABLE = 10_000;
/** How often a part can be counted above its total: alone, and in one or two levels of subtotals. */
const TIMES_COUNTED = [1, 2, 3];
const MOST_TIMES = Math.max(...TIMES_COUNTED);
/** The `evidenceIn` a row that it takes to refuse it on little else, and to tell of a row that is like any other. */
const EVIDENCE_TO_REFUSE = 5;
const EVIDENCE_TO_TELL = 6;

/** The rows that only sum up others. */
export interface Totals {
  readonly first?: SampleRow;
  readonly last?: SampleRow;
  readonly subtotals: readonly SampleRow[];
  /** The sums show that there are subtotals, but not which rows they are. */
  readonly hidesSubtotals?: boolean;
  /** The numbers are not the sums of the file's rows, as in a report of the top ten or of distinct users. */
  readonly isUnproven?: boolean;
  /** The row of means that gives the summaries away. It is `last` or below it. */
  readonly means?: SampleRow;
}

/**
 * `body` has the first and the last rows of data. All rows are read only if `body` suggests totals, and only for as long
 * as the sums bear that out.
 */
export async function findTotals(body: readonly SampleRow[], allRows: AllRows): Promise<Totals | null> {
  const [first, lasts] = [firstCandidate(body), lastCandidates(body)];
  const isOpen = (row: SampleRow) => mayHaveSums(row, body);
  const proven = await findSums(body, allRows, first && isOpen(first) ? first : undefined, lasts.filter(isOpen));
  if (proven) return proven;
  const means = await findMeans(body, allRows);
  if (means?.isSure) return { last: means.start, means: means.row, subtotals: [] };
  const last = lasts.find((row) => standsAsTotal(row, body));
  if (last) return { last, subtotals: await rowsNamingTotals(allRows, last), isUnproven: true };
  return first && standsAsTotal(first, body) ? { first, subtotals: [], isUnproven: true } : null;
}

async function findSums(
  body: readonly SampleRow[],
  allRows: AllRows,
  first: SampleRow | undefined,
  candidates: readonly SampleRow[],
): Promise<Totals | null> {
  const labelled = body.filter(hasTotalLabel);
  const lasts = new Map(candidates.map((row) => [row.line, row]));
  let mayHaveSubtotals =
    body.some((row, i) => i > 1 && labelled.includes(row) && !isCategory(row, body[i - 1])) &&
    labelled.every((row) => mayEndGroup(row, body));
  if (!first && lasts.size === 0 && !mayHaveSubtotals) return null;

  const suspects = [...labelled, ...lasts.values(), ...(first ? [first] : [])];
  const positions = [...new Set(suspects.flatMap((row) => summedPositions(row, body)))];
  // Of all rows, of those without a word for total, and of those since the last such word.
  let [all, parts, group] = [new Sums(positions, body), new Sums(positions, body), new Sums(positions, body)];
  const belowFirst = new Sums(first ? positions : [], body);
  const subtotals: SampleRow[] = [];
  for await (const rows of allRows()) {
    for (const row of rows) {
      const last = lasts.get(row.line);
      if (last) {
        const least = hasTotalLabel(last) || hasOnlyNumbers(last) ? 1 : EVIDENCE_TO_REFUSE;
        if (all.evidenceIn(last) >= least) return { last, subtotals: [] };
        if (parts.evidenceIn(last) >= least) return { last, subtotals };
        if (repeatsParts(all, last, body[body.indexOf(last) - 1])) return { last, subtotals: [], hidesSubtotals: true };
      }
      all.add(row);
      if (row.line !== first?.line) belowFirst.add(row);
      if (!hasTotalLabel(row)) {
        parts.add(row);
        group.add(row);
        continue;
      }
      mayHaveSubtotals &&= group.count > 0 && group.evidenceIn(row) > 0;
      if (!first && lasts.size === 0 && !mayHaveSubtotals) return null;
      if (subtotals.length < MOST_SUBTOTALS) subtotals.push(row);
      group = new Sums(positions, body);
    }
  }
  if (first && belowFirst.count > 1) {
    const least = hasTotalLabel(first) ? 1 : EVIDENCE_TO_REFUSE;
    if (belowFirst.evidenceIn(first) >= least) return { first, subtotals: [] };
    if (repeatsParts(belowFirst, first, body[1])) return { first, subtotals: [], hidesSubtotals: true };
  }
  return mayHaveSubtotals ? { subtotals } : null;
}

async function rowsNamingTotals(allRows: AllRows, last: SampleRow): Promise<SampleRow[]> {
  const found: SampleRow[] = [];
  for await (const rows of allRows()) {
    found.push(...rows.filter((row) => row.line < last.line && namesTotal(row)));
    if (found.length >= MOST_SUBTOTALS) break;
  }
  return found;
}

function isLong(body: readonly SampleRow[]): boolean {
  return body[body.length - 1].line - body[0].line >= LONG_TABLE;
}

/** False for an entry of a long table that has a word such as `all`, but whose numbers the sample alone has outgrown. */
function mayHaveSums(row: SampleRow, body: readonly SampleRow[]): boolean {
  if (!hasTotalLabel(row) || !isLong(body)) return true;
  const parts = sumsFor(
    row,
    body,
    body.filter((other) => !hasTotalLabel(other)),
  );
  return !parts.haveOutgrown(row, MOST_TIMES);
}

/** False for a row of a long table whose numbers the rows straight above it have outgrown, so that it is no subtotal. */
function mayEndGroup(row: SampleRow, body: readonly SampleRow[]): boolean {
  if (!isLong(body)) return true;
  const above = body.filter(({ line }) => line < row.line && line >= row.line - LAST_ROWS);
  const group = sumsFor(row, body, above.slice(1 + above.findLastIndex(hasTotalLabel)));
  return !group.haveOutgrown(row);
}

/** A row that is read as data, but would double a sum: `2020,Total,3` among the rows of a year, or a last row `World`. */
export async function findLikelyTotal(body: readonly SampleRow[], allRows: AllRows): Promise<SampleRow | undefined> {
  const category = findCategoryTotal(body);
  if (category || body.length < 3) return category;
  const means = await findMeans(body, allRows);
  if (means) return means.row;
  for (const edge of [body[0], body[body.length - 1]]) {
    const others = body.filter((row) => row !== edge);
    const sampled = sumsFor(edge, body, others);
    if (namesTotal(edge) && sampled.areOutweighedBy(edge)) return edge;
    if (!sampled.mayGrowTo(edge)) continue;
    if ((await evidenceOfAll(edge, body, allRows)) >= (hasTotalLabel(edge) ? 1 : EVIDENCE_TO_TELL)) return edge;
  }
}

/** Whether its label says that it is a total, and nothing else. */
export function namesTotal(row: SampleRow): boolean {
  return hasTotalLabel(row) && (saysOnlyTotal(row) || row.texts.some(isReservedLabel));
}

/** Whether its label or the size of its numbers speaks for a total of the `body`, which it is no part of. */
export function mayBeTotal(row: SampleRow, body: readonly SampleRow[]): boolean {
  return hasTotalLabel(row) || isSummaryLabel(row.label) || sumsFor(row, body, body).mayGrowTo(row);
}

function sumsFor(row: SampleRow, body: readonly SampleRow[], rows: readonly SampleRow[] = []): Sums {
  return new Sums(summedPositions(row, body), body, rows);
}

/** For the row having the sums of all the others. It reads no further than they can still come to that. */
async function evidenceOfAll(edge: SampleRow, body: readonly SampleRow[], allRows: AllRows): Promise<number> {
  const sums = sumsFor(edge, body);
  for await (const rows of allRows()) {
    for (const row of rows) {
      if (row.line !== edge.line) sums.add(row);
      if (sums.count % body.length === 0 && sums.count > 0 && !sums.mayGrowTo(edge)) return 0;
    }
  }
  return sums.evidenceIn(edge);
}

/** A labelled row that sums up the rows next to it, up to the next such row. */
function findCategoryTotal(rows: readonly SampleRow[]): SampleRow | undefined {
  const ends = [-1, ...rows.flatMap((row, i) => (hasTotalLabel(row) ? i : [])), rows.length];
  for (let i = 1; i < ends.length - 1; i++) {
    const row = rows[ends[i]];
    const groups = [rows.slice(ends[i - 1] + 1, ends[i]), rows.slice(ends[i] + 1, ends[i + 1])];
    const least = saysOnlyTotal(row) ? 1 : EVIDENCE_TO_REFUSE;
    if (groups.some((group) => group.length > 1 && sumsFor(row, rows, group).evidenceIn(row) >= least)) return row;
  }
}

/** Whether the sums are a multiple of the row's numbers, as they are in a pivot table or a rollup. */
function repeatsParts(sums: Sums, row: SampleRow, neighbour: SampleRow): boolean {
  if (hasTotalLabel(row) && !row.texts.some(isReservedLabel) && isCategory(row, neighbour)) return false;
  return TIMES_COUNTED.slice(1).some(
    (times) => sums.count > 2 * times && sums.evidenceIn(row, times) >= EVIDENCE_TO_REFUSE,
  );
}

/** Whether it is a total by its looks alone: its label says so, it is unlike the rows of data, and it dwarfs each. */
function standsAsTotal(row: SampleRow, body: readonly SampleRow[]): boolean {
  const data = body.filter((other) => !hasTotalLabel(other));
  if (!namesTotal(row) || !startsAsTotal(row) || !sumsFor(row, body, data).areDwarfedBy(row)) return false;
  const neighbour = data.findLast(({ line }) => line < row.line) ?? data[0];
  const hasGaps = [...neighbour.kinds.keys()].some(
    (i) => isEmpty(row.kinds[i]) && data.every(({ kinds }) => !isEmpty(kinds[i])),
  );
  const ownTexts = row.kinds.filter((_, i) => !saysNothing(row, i, neighbour)).length;
  return (hasGaps && ownTexts < 2) || (row.texts.some(isReservedLabel) && !isCategory(row, neighbour));
}

function firstCandidate(body: readonly SampleRow[]): SampleRow | undefined {
  const labelled = body.filter(hasTotalLabel);
  const [row, ...below] = body;
  if (!row || row !== labelled[0]) return row && lacksLabel(row, below, body) ? row : undefined;
  return namesTotal(row) && (labelled.length === 1 || row.texts.some(isReservedLabel)) ? row : undefined;
}

/** The rows at the end that have a word for total or no label, if only other summaries follow them. */
function lastCandidates(body: readonly SampleRow[]): SampleRow[] {
  const last = body.slice(1).slice(-MOST_SUMMARIES);
  const isCandidate = (row: SampleRow) =>
    hasTotalLabel(row) ||
    (body.slice(-MOST_UNLABELLED).includes(row) && lacksLabel(row, body.slice(0, body.indexOf(row)), body));
  return last
    .slice(1 + last.findLastIndex((row) => !isCandidate(row) && !isSummaryLabel(row.label)))
    .filter(isCandidate);
}

/** Whether the row has no text of its own, leaves blank a column that the `others` all fill, and may have their sums. */
function lacksLabel(row: SampleRow, others: readonly SampleRow[], body: readonly SampleRow[]): boolean {
  if (others.length < 2) return false;
  const neighbour = others.findLast(({ line }) => line < row.line) ?? others[0];
  if (!row.kinds.every((_, i) => saysNothing(row, i, neighbour))) return false;
  const isBlank = (kind: Kind | undefined) => kind === undefined || kind === 'blank';
  const isMissing = hasOnlyNumbers(row) ? isEmpty : isBlank;
  const isLabel = (i: number) => isMissing(row.kinds[i]) && others.every(({ kinds }) => !isBlank(kinds[i]));
  // Among numbers, a missing one is a label only if it comes first.
  const { kinds } = others[0];
  const labels = [...kinds.keys()].filter(
    (i) => i === 0 || !isValue(kinds[i]) || kinds[i] === 'moment' || isEmpty(kinds[i - 1]),
  );
  if (!labels.some(isLabel)) return false;
  const sampled = sumsFor(row, body, others);
  if (sampled.mayGrowTo(row, MOST_TIMES)) return true;
  const standsOut = (row !== body[0] && hasOnlyNumbers(row)) || sampled.areOutweighedBy(row);
  return sampled.haveBothSigns && (!isLong(body) || standsOut);
}

function hasOnlyNumbers({ kinds }: SampleRow): boolean {
  return kinds.every((kind) => kind === 'number' || isEmpty(kind));
}
