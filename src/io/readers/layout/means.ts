// A last row of means fits every column as one of totals does, and spoils a sum or a count likewise.
import { type AllRows, type SampleRow, saysNothing } from './sample.ts';
import { Sums, summedPositions } from './sums.ts';
import { hasTotalLabel, isMeanLabel, isSummaryLabel } from './total-labels.ts';

/** `Average` is also a rating, and among small counts it may well have the mean by chance. */
const ODDS_TO_REFUSE = 10;

export interface Means {
  readonly row: SampleRow;
  /** The first row that is no data. It is above `row` if a minimum or the like comes first. */
  readonly start: SampleRow;
  readonly isSure: boolean;
}

/** `body` has the first and the last rows of data. All rows are read only if it ends in a row that is labelled as a mean. */
export async function findMeans(body: readonly SampleRow[], allRows: AllRows): Promise<Means | null> {
  const hasLabel = ({ texts }: SampleRow) => texts.some(isMeanLabel);
  const isSummary = (row: SampleRow) => hasLabel(row) || hasTotalLabel(row) || isSummaryLabel(row.label);
  const count = 1 + body.findLastIndex((row) => !isSummary(row));
  const [data, summaries] = [body.slice(0, count), body.slice(count)];
  const row = summaries.find(hasLabel);
  if (!row || count === 0 || data.some(hasLabel)) return null;
  if (!row.texts.every((text, i) => isMeanLabel(text) || saysNothing(row, i, data[count - 1]))) return null;

  const sums = new Sums(summedPositions(row, body), body);
  for await (const rows of allRows()) {
    for (const other of rows) {
      const start = summaries.find(({ line }) => line === other.line);
      const odds = start ? sums.oddsOfMeansIn(row) : 0;
      if (start && odds > 0) return { row, start, isSure: odds >= ODDS_TO_REFUSE };
      if (start === row) return null;
      sums.add(other);
    }
  }
  return null;
}
