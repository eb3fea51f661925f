// Sorts the sampled rows of a table into data and stray rows, by asking whether each fits the rows around it.
//
// The evidence is the typed columns: those in which the typical rows hold numbers, dates or Bools. A row clashes with
// such a column if it has anything else there. A row that only clashes is no data if it stands at the top or the bottom.
//
//     day,shop,qty              the header, which is not among the rows
//     ,,pcs                     a word in `qty`, and no value: `top`
//     2024-01-15,North,2        `body`
//     # till replaced           a remark: `middle`
//     2024-01-16,South,5        `body`
//     Printed on Monday         a word in `day`, and no value: `bottom`
//
// Here `day` and `qty` are typed. Had the second sale been `2024-01-16,South,many`, it would be data, since its date fits.
// It would also spoil `qty`: that column is then text whatever is left out, so it is dropped from the evidence and the rows
// are sorted again. A table without typed columns gives little evidence, and nearly all its rows count as data.
import { isBlankAt, isValue, type Kind, type SampleRow } from './sample.ts';
import { hasTotalLabel, isTotalLabel } from './total-labels.ts';

/**
 * - `data` fits every column.
 * - `odd` has a cell that does not fit, but is otherwise like the data. It makes text of that column.
 * - `words` is no data if it stands at the top or the bottom, and `odd` anywhere else.
 * - `remark` is no data wherever it stands.
 */
export type Verdict = 'data' | 'odd' | 'words' | 'remark';

/** The most rows at the top or the bottom that can be no data, and the most if a single column is the evidence. */
const MOST_AT_AN_EDGE = 30;
const MOST_BY_ONE_COLUMN = 5;
const COMMENT = /^(?:#+|\/\/)\s/;
/** How footnotes start: with a sign, a number, or one of the usual words. */
const FOOTNOTE = new RegExp(
  [
    '^(?:[*†‡©]|[_=-]{3}|\\(?\\d\\d?\\)\\s|\\[\\d\\d?\\]\\s|[a-z ]{3,30}:$|page \\d|end of (?:the )?(?:report|file|list|data|statement)',
    '(?:data )?(?:sources?|notes?|remarks?|legend|quellen?|hinweis|stand|fuente|fonte|bron|kilde|källa|nota) ?:',
    '(?:last )?(?:updated|printed|generated|exported|downloaded|created|prepared)(?: ?:| (?:on|by|at|from)\\b))',
  ].join('|'),
  'i',
);
const BALANCE = /balan[cs]|saldo|solde|kontostand|zůstatek|egyenleg|bakiye|остаток|残高|余额|잔액/i;
const CODE = /^[\p{Lu}#][\p{L}#]*[-_./]?\d\S*$/u;
/** In a wider table, these are evidence enough. */
const MOST_COLUMNS = 250;

/** What the table's declaration says of the column at a position. */
export interface Expectations {
  readonly mayHaveComments: boolean;
  /** It is a log with a list of its fields, in which every line that starts with `#` is a remark. */
  readonly isLog: boolean;
  /** The line of a row that has failed to load. */
  readonly failedLine?: number;
  takesText(position: number): boolean;
  isNull(position: number, text: string): boolean;
}

export class Fit {
  /** By position, the kind of value in each typed column. */
  readonly typed = new Map<number, Kind>();
  /** The rows that are no data, by where they stand, and the others. */
  top: readonly SampleRow[] = [];
  middle: readonly SampleRow[] = [];
  bottom: readonly SampleRow[] = [];
  body: readonly SampleRow[] = [];
  /** The positions that every typical row fills. */
  readonly alwaysFilled: readonly number[];

  /** The rows that have more than half as many values as the fullest. The columns are judged by these. */
  private readonly typical: readonly SampleRow[];
  private readonly firstColumn: number;
  /** Some typical row has a single cell, so such a row does not stand out. */
  private readonly hasLoneCells: boolean;
  /** Where most rows follow an empty one, that sets nothing apart. */
  private readonly isSpacedOut: boolean;

  constructor(
    private readonly rows: readonly SampleRow[],
    reachesEnd: boolean,
    private readonly expectations: Expectations,
  ) {
    const counts = rows.map(({ kinds }) => kinds.filter(isValue).length);
    const [most, fullest] = [Math.max(...counts), Math.max(...rows.map(({ filled }) => filled))];
    this.typical = rows.filter(({ filled }, i) => (most > 0 ? 2 * counts[i] > most : 2 * filled > fullest));
    const width = Math.max(0, ...this.typical.map(({ extent }) => extent));
    const positions = Array.from({ length: Math.min(width, MOST_COLUMNS) }, (_, i) => i);
    this.alwaysFilled = positions.filter((i) =>
      this.typical.every((row) => !isBlankAt(row, i) || isTotalLabel(row.label)),
    );
    this.firstColumn = positions.find((i) => this.typical.some((row) => !isBlankAt(row, i))) ?? 0;
    this.hasLoneCells = this.typical.some(({ filled }) => filled === 1);
    this.isSpacedOut = 2 * rows.slice(1).filter(({ place }) => place.afterEmptyRow).length > Math.max(rows.length, 4);
    for (const position of positions.filter((i) => !expectations.takesText(i))) {
      const kinds = this.typical.map((row) => this.kindAt(row, position)).filter((kind) => kind !== 'blank');
      const kind = [...new Set(kinds)].find(
        (one) => isValue(one) && 2 * kinds.filter((it) => it === one).length >= kinds.length,
      );
      if (kind) this.typed.set(position, kind);
    }
    // A column that some row of data spoils is text whatever else is left out, so it is no evidence against any row.
    for (let spoiled = this.divide(reachesEnd); spoiled.length > 0; spoiled = this.divide(reachesEnd)) {
      for (const position of spoiled) this.typed.delete(position);
    }
  }

  /** The typed columns in which the row has anything else. */
  clashes(row: SampleRow): number[] {
    return [...this.typed].filter(([i, kind]) => ![kind, 'blank'].includes(this.kindAt(row, i))).map(([i]) => i);
  }

  /** The typed columns in which the row has a value that fits. */
  values(row: SampleRow): number[] {
    return [...this.typed].filter(([i, kind]) => this.kindAt(row, i) === kind).map(([i]) => i);
  }

  /** Whether an empty row stands above it, in a table where that is unusual. */
  isSetApart({ place }: SampleRow): boolean {
    return place.afterEmptyRow && !this.isSpacedOut;
  }

  /** Whether it leaves blank a column that the typical rows all fill. */
  hasGaps(row: SampleRow): boolean {
    return this.alwaysFilled.some((i) => isBlankAt(row, i));
  }

  verdict(row: SampleRow): Verdict {
    const clashes = this.clashes(row);
    if (row.isRule) return 'words';
    if (this.expectations.isLog && this.isComment(row)) return 'remark';
    if (row.filled === 1 && !this.hasLoneCells) return this.loneVerdict(row, clashes.length > 0);
    if (clashes.length === 0) return this.isProse(row) || this.lacksValues(row) ? 'words' : 'data';
    const words = clashes.filter((i) => row.kinds[i] === 'word');
    // Without a word in a typed column, it takes several wrong values, or a label beside one, as in `As of,2024-01-31`.
    const isForeign = clashes.length > 2 || (row.kinds[this.firstColumn] === 'word' && isValue(row.kinds[clashes[0]]));
    if (words.length === 0) return isForeign && this.values(row).length === 0 ? 'words' : 'odd';
    if (words.some((i) => isTotalLabel(row.texts[i]))) return 'words';
    if (this.values(row).length > 0) return words[0] === this.firstColumn && this.isLabelled(row) ? 'words' : 'odd';
    if (this.isComment(row)) return 'remark';
    const isCode = words.every((i) => CODE.test(row.texts[i].trim()));
    return isCode && words.length < 2 && !this.hasGaps(row) ? 'odd' : 'words';
  }

  private loneVerdict(row: SampleRow, clashes: boolean): Verdict {
    const { label, kinds } = row;
    const isPhrase = /\s\p{L}{2}/u.test(label);
    if (this.isComment(row) || (clashes && (kinds.includes('word') || isPhrase))) return 'remark';
    if (clashes) return 'odd';
    // In a column of text, only its wording or its place tells a footnote from a row whose other values are missing.
    if (this.lacksValues(row) || this.namesIndex(row)) return 'words';
    if (kinds.some(isValue) || row === this.rows[0] || !this.hasGaps(row)) return 'data';
    const hasFailed = row.line === this.expectations.failedLine;
    return hasFailed || this.isFootnote(row) || this.isSetApart(row) ? 'words' : 'data';
  }

  /** Below a header of several rows, pandas gives the name of the first column a row of its own. */
  private namesIndex(row: SampleRow): boolean {
    const [first, second] = this.rows;
    return row === second && row.kinds[0] === 'word' && isBlankAt(first, 0) && this.clashes(first).length > 0;
  }

  /** A second header may label only the columns of text, and leave blank the id and the dates that every row has. */
  private lacksValues(row: SampleRow): boolean {
    const always = this.alwaysFilled.filter((i) => this.typed.has(i));
    const startsEachRow = always.length > 1 && always[0] === this.firstColumn;
    return (
      startsEachRow &&
      row.kinds.includes('word') &&
      always.every((i) => isBlankAt(row, i)) &&
      this.values(row).length === 0
    );
  }

  /** The commas in a footnote can split it into cells that happen to fit, as in `Source: census, 2020`. */
  private isProse(row: SampleRow): boolean {
    const isRagged =
      this.typical.filter(({ texts }) => texts.length === row.texts.length).length * 2 < this.typical.length;
    if (this.isSetApart(row)) return isRagged || this.isFootnote(row);
    return isRagged && (this.isComment(row) || this.isFootnote(row));
  }

  private isComment({ label }: SampleRow): boolean {
    const { mayHaveComments, isLog } = this.expectations;
    return mayHaveComments && (isLog ? label.startsWith('#') : COMMENT.test(label));
  }

  private isFootnote(row: SampleRow): boolean {
    const position = row.kinds.findIndex((kind) => kind !== 'blank');
    const others = this.typical.filter((other) => other !== row).map(({ texts }) => texts[position]?.trim() ?? '');
    if (FOOTNOTE.test(row.label) && !others.some((text) => FOOTNOTE.test(text))) return true;
    // A long name or title has capitals, and a sentence mostly has not.
    const words = wordsOf(row.label);
    const isSentence = words.length > 3 && 2 * words.filter((word) => !/^\p{Lu}/u.test(word)).length > words.length;
    return isSentence && others.every((text) => words.length > 2 * wordsOf(text).length);
  }

  /** For a row that starts with a word in place of a value, and has values after it, as `Closing balance,95.80` does. */
  private isLabelled(row: SampleRow): boolean {
    const { label } = row;
    const standsOut = this.hasGaps(row) || this.isSetApart(row) || label.endsWith(':');
    return !CODE.test(label) && (standsOut || this.typed.get(this.firstColumn) === 'moment');
  }

  /** Sorts the rows, and gives the typed columns that the data itself spoils. */
  private divide(reachesEnd: boolean): number[] {
    const { rows } = this;
    const verdicts = new Map(rows.map((row) => [row, this.verdict(row)]));
    const isStray = (row: SampleRow) => verdicts.get(row) === 'words' || verdicts.get(row) === 'remark';
    // How many rows at one edge are no data. `inward` runs from that edge, and the search ends at the first row of data.
    const edgeLength = (inward: readonly SampleRow[], counts: (row: SampleRow) => boolean) => {
      const end = inward.findIndex(
        (row, i) => i === MOST_AT_AN_EDGE || (verdicts.get(row) === 'data' && row.filled > 1),
      );
      const edge = end < 0 ? inward : inward.slice(0, end);
      const fitting = edge.findIndex((row) => this.values(row).length > 0 && verdicts.get(row) === 'data');
      return 1 + (fitting < 0 ? edge : edge.slice(0, fitting)).findLastIndex(counts);
    };
    const start = rows.length > 1 && this.isSecondHeader(rows[0]) ? 1 : 0;
    const top = start + edgeLength(rows.slice(start), (row) => isStray(row) && this.typed.size > 0);
    const bottom = reachesEnd
      ? Math.max(
          edgeLength(rows.slice(top).reverse(), (row) => isStray(row) && !this.isFullRecord(row)),
          this.summaryLength(rows.slice(top)),
        )
      : 0;
    const inner = rows.slice(top, rows.length - bottom);
    const wordy = inner.filter((row) => verdicts.get(row) === 'words' && this.values(row).length === 0);
    const isHeaderLike = (row: SampleRow) =>
      this.clashes(row).length > 0 && (this.isSetApart(row) || (wordy.length === 1 && this.clashes(row).length > 1));
    this.top = rows.slice(0, top);
    this.bottom = rows.slice(rows.length - bottom);
    this.middle = inner.filter((row) => verdicts.get(row) === 'remark' || (wordy.includes(row) && isHeaderLike(row)));
    this.body = inner.filter((row) => !this.middle.includes(row));
    if (!this.isConvincing()) [this.top, this.middle, this.bottom, this.body] = [[], [], [], rows];
    return [...new Set(this.body.flatMap((row) => this.clashes(row)))];
  }

  /**
   * A statement may end with its balances, below an empty row. They fit the columns, but lack a value that all its entries
   * have. So may entries that were added later, so it also takes a word for balance, or rows that are mostly blank.
   */
  private summaryLength(rows: readonly SampleRow[]): number {
    const start = rows.findIndex((row, i) => i > 0 && this.isSetApart(row));
    const [entries, summary] = [rows.slice(0, start), rows.slice(start)];
    if (start < summary.length || start < 2 || summary.length > MOST_BY_ONE_COLUMN) return 0;
    const isLacked = (i: number) =>
      summary.every((row) => isBlankAt(row, i)) && !entries.some((row) => isBlankAt(row, i));
    const fewest = Math.min(...entries.map(({ filled }) => filled));
    const isBalance = ({ texts, filled }: SampleRow) =>
      2 * filled <= fewest || texts.some((text) => BALANCE.test(text));
    return [...this.typed.keys()].some(isLacked) && summary.some(isBalance) ? summary.length : 0;
  }

  /** Years below the names of groups, as in `,2023,2024`. */
  private isSecondHeader(row: SampleRow): boolean {
    const hasLabels = this.rows.slice(1).every((other) => !isBlankAt(other, this.firstColumn));
    return isBlankAt(row, this.firstColumn) && hasLabels && row.isSequence && row.filled > 1;
  }

  /** A footer seldom fills three columns or more, so `Cy,Bodø,unknown` is a record with one odd value. */
  private isFullRecord(row: SampleRow): boolean {
    const isPlain = !this.hasGaps(row) && !this.isSetApart(row) && !this.isComment(row) && !hasTotalLabel(row);
    return isPlain && row.filled > 2 && this.clashes(row).length === 1 && this.values(row).length === 0;
  }

  /** A row that fills the columns as the data does is called stray only if there are more values that speak against it. */
  private isConvincing(): boolean {
    const full = [...this.top, ...this.middle, ...this.bottom].filter(
      (row) => !this.hasGaps(row) && !this.isComment(row),
    );
    const values = this.body.reduce((sum, row) => sum + this.values(row).length, 0);
    if (full.length === 0) return this.body.length > 0;
    if (this.typed.size === 1 && full.length > MOST_BY_ONE_COLUMN) return false;
    return values >= Math.max(2, full.length, this.body.length / 2);
  }

  /** Whatever stands for null counts as blank. */
  private kindAt({ kinds, texts }: SampleRow, position: number): Kind {
    const kind = kinds[position] ?? 'blank';
    return kind === 'mark' || (kind !== 'blank' && this.expectations.isNull(position, texts[position]))
      ? 'blank'
      : kind;
  }
}

function wordsOf(text: string): string[] {
  return text.split(/\s+/, 100);
}
