// Refuses a table that has rows which are no data, and names the options that leave exactly those out.

import { looseName } from '../../../core/diagnostics/suggest.ts';
import type { SourceOptions } from '../../../core/typed/schema.ts';
import { STRING } from '../../../core/typed/type.ts';
import type { Failure } from '../../../core/values/failure.ts';
import { ignoreFailure } from '../../errors.ts';
import { failureAt, isFailureIn, lineOfFailure, showDeclaration, showText } from '../../messages.ts';
import { listedNulls, nullsOption } from '../cells/nulls.ts';
import type { Input, SourceColumn } from '../format.ts';
import { Fit } from './fit.ts';
import { repeats, tellingCell } from './heading.ts';
import { commentOption, endOfHeaderOption, footerOption, headerOptions } from './hints.ts';
import { FIRST_ROWS, isBlankAt, isValue, isYear, LAST_ROWS, type SampledTable, type SampleRow } from './sample.ts';
import { listsFields, namesTypedColumn } from './titles.ts';
import { hasTotalLabel, isMeanLabel, isTotalLabel } from './total-labels.ts';
import { findLikelyTotal, findTotals, mayBeTotal, namesTotal, type Totals } from './totals.ts';

/** The failures that a row which is no data can cause. */
const SYMPTOMS = /^(?:ragged-row|bad-value|missing-value|missing-column|repeated-|duplicate-|ambiguous-d)/;
const SHOWN_CELLS = 3;

/** Call it after a pass, with the last rows that it has `kept`. The rows around each suspect line are read again. */
export async function refuseStrayRows(
  table: SampledTable,
  input: Input,
  kept: readonly SampleRow[],
  suspectLines: readonly number[] = [],
): Promise<void> {
  const others = [...kept];
  for (const line of suspectLines) others.push(...(await rowsAround(table, line)).rows);
  const excerpt = excerptOf(table, others, !input.sample?.isPartial);
  const check = new LayoutCheck(table, input, excerpt);
  const failure = await check.failure();
  if (failure) throw failure;
  const lost = input.tally && (await check.leftOutData());
  if (lost) input.tally?.add('leftOut', { file: table.header.file, line: lost.line, text: lost.label });
  if (!input.tally || input.tally.hasTotal || !input.isFirstLoad || input.options.footer === 0) return;
  const total = await findLikelyTotal(excerpt.rows, () => table.rowsFrom(excerpt.rows[0].line));
  const text = total && (total.texts.find((cell) => isTotalLabel(cell) || isMeanLabel(cell)) ?? total.label);
  if (text) input.tally.noteTotal({ file: table.header.file, line: total.line, text });
}

/** The refusal of rows that are no data, if the table has any at its top or near the line of a failure. */
export async function strayRowsBehind(
  failure: Failure,
  input: Input,
  open: () => Promise<SampledTable | null>,
): Promise<Failure | null> {
  // After any other failure, such as a full heap or Ctrl-C, the file must not be read again.
  const table = SYMPTOMS.test(failure.code) && (await open().catch(ignoreFailure));
  const line = table && lineOfFailure(failure, table.header.file);
  if (!table || !line) return null;
  const { rows, reachesEnd } = await rowsAround(table, line);
  const excerpt = excerptOf(table, rows, reachesEnd && !input.sample?.isPartial);
  return new LayoutCheck(table, input, excerpt, line).failure().catch(ignoreFailure);
}

/** The rows below the header that are looked at, in order, and whether the table's last row is among them. */
interface Excerpt {
  readonly rows: readonly SampleRow[];
  readonly reachesEnd: boolean;
}

/** Tests one excerpt, and words the refusal. `footer: 0`, `comment: ''` and `header: true` turn tests off. */
class LayoutCheck {
  private readonly options: SourceOptions;
  /** The column that is declared for each position, if any. */
  private readonly declared: readonly (SourceColumn | undefined)[];
  private readonly fit: Fit;

  constructor(
    private readonly table: SampledTable,
    private readonly input: Input,
    private readonly excerpt: Excerpt,
    failedLine?: number,
  ) {
    const { options } = input;
    const own = table.columns.filter(({ name, inferred }) => !inferred && name !== options.file);
    const byName = new Map(own.map((column) => [looseName(column.name), column]));
    this.options = options;
    this.declared = table.hasHeader ? table.header.names.map((name) => byName.get(looseName(name))) : own;
    const nulls = table.header.names.map((_, i) => listedNulls(options, this.nameAt(i))?.map((text) => text.trim()));
    const expectations = {
      mayHaveComments: options.comment !== '',
      isLog: table.hasHeader && listsFields([...table.headerRows, ...table.firstRows]),
      failedLine,
      takesText: (position: number) => ['string', 'bool'].includes(this.declared[position]?.type.kind ?? ''),
      isNull: (position: number, text: string) => nulls[position]?.includes(text.trim()) ?? false,
    };
    const reachesEnd = excerpt.reachesEnd && options.footer !== 0;
    const fit = new Fit(excerpt.rows, reachesEnd, expectations);
    // Under `rejects`, a row that will fail to load is set aside, so it need not be refused.
    const isSetAside = (row: SampleRow) =>
      (row.texts.length !== fit.body[0]?.texts.length && !options.short) ||
      fit.clashes(row).some((i) => this.declared[i]);
    this.fit = options.rejects
      ? new Fit(
          excerpt.rows.filter((row) => !isSetAside(row)),
          reachesEnd,
          expectations,
        )
      : fit;
  }

  /** The first problem from the top. Its hint includes any `footer` that is needed, so that one edit mends both. */
  async failure(): Promise<Failure | null> {
    const { table, fit, options } = this;
    const middle = options.comment === '' ? [] : fit.middle.length > 0 ? fit.middle : this.laterHeader();
    const hasEnd = this.excerpt.reachesEnd && options.footer !== 0;
    const totals = hasEnd ? await findTotals(fit.body, () => table.rowsFrom(fit.body[0].line)) : null;
    const remarks = [...fit.top, ...middle, ...fit.bottom].filter(
      (row) => middle.includes(row) || (options.comment !== '' && /^(?:#|\/\/)/.test(row.label)),
    );
    const comment =
      remarks.length > 0 && !remarks.some((row) => this.startsTable(row)) && (await this.comment(remarks));
    if (middle.length > 0 || comment)
      return this.remark(middle.find((row) => this.startsTable(row)) ?? remarks[0], comment);
    const rowAbove = totals?.last && fit.body[fit.body.indexOf(totals.last) - 1];
    const end = rowAbove?.isRule ? rowAbove : (totals?.last ?? fit.bottom[0]);
    const footer =
      end &&
      (await footerOption(
        table,
        end,
        this.excerpt.rows.findLast(({ line }) => line < end.line),
      ));
    const isStray = (row: SampleRow) => options.comment !== '' || fit.clashes(row).length > 0;
    if (fit.top.some(isStray)) return this.top(footer);
    return (
      this.missingHeader(footer) ??
      this.shortHeader(footer) ??
      (totals ? this.totals(totals, footer) : footer ? this.bottom(footer) : null)
    );
  }

  /** A row of data that `header` or `footer` leaves out, as when a later export lacks the totals that an earlier one had. */
  async leftOutData(): Promise<SampleRow | undefined> {
    const { table, fit, excerpt } = this;
    const last = excerpt.rows.at(-1);
    if (!last || fit.typed.size === 0) return undefined;
    const isData = (row: SampleRow) =>
      row.texts.length === last.texts.length &&
      fit.verdict(row) === 'data' &&
      fit.values(row).length > 0 &&
      !(fit.hasGaps(row) || fit.isSetApart(row) || mayBeTotal(row, fit.body));
    const lowest = table.headerRows.slice(1).at(-1);
    if (lowest && !lowest.isSequence && isData(lowest)) return lowest;
    if (!this.options.footer || !excerpt.reachesEnd) return undefined;
    try {
      for await (const rows of table.rowsFrom(last.line, 'footer')) {
        const next = rows.find(({ line }) => line > last.line);
        if (next) return isData(next) ? next : undefined;
      }
    } catch (error) {
      // A footer may hold anything.
      if (!isFailureIn(error, table.header.file)) throw error;
    }
  }

  /** Details above a table may be too many to stand out. An empty row and then names above values still show it. */
  private laterHeader(): SampleRow[] {
    const { fit } = this;
    const isHeader = (row: SampleRow, i: number) =>
      fit.isSetApart(row) && row.filled > 1 && !row.kinds.some(isValue) && namesTypedColumn(fit.body, i);
    return fit.top.length > 0 ? [] : fit.body.filter((row, i) => i > 0 && isHeader(row, i)).slice(-1);
  }

  private comment(rows: readonly SampleRow[]): Promise<string | null> {
    const isStray = (row: SampleRow) =>
      ['words', 'remark'].includes(this.fit.verdict(row)) || rows.some(({ line }) => line === row.line);
    return commentOption(this.table, this.options, rows, isStray);
  }

  /** Whether a row among the data is the header of another table. */
  private startsTable(row: SampleRow): boolean {
    const names = new Set(this.table.header.names.map(looseName));
    const known = row.texts.filter((text) => names.has(looseName(text))).length;
    return row.filled > 1 && !row.label.startsWith('#') && (this.fit.isSetApart(row) || 2 * known >= row.filled);
  }

  private async remark(row: SampleRow, comment: string | null | false): Promise<Failure> {
    const { table, fit } = this;
    const hints = comment ? [`if it is a remark, the option \`${comment}\` leaves out such lines`] : [];
    if (this.startsTable(row)) hints.push(`if the table starts here, add the option \`skip: ${row.line - 1}\``);
    if (
      (this.startsTable(row) || fit.isSetApart(row)) &&
      ![...fit.top, ...fit.bottom].includes(row) &&
      !this.fitsAsData(table.headerRows[0])
    ) {
      hints.push(`if the table ends above it, add the option \`${await footerOption(table, row)}\``);
    }
    return this.refusal(row, this.misfit(row), hints, this.asData([row], "comment: ''"));
  }

  private top(footer: string | undefined): Failure {
    const { table, fit, options } = this;
    const [first] = fit.top;
    const isNamed = (row: SampleRow) => this.hasDeclaredNames(row);
    const hints = headerOptions(table, options, fit, isNamed).map(({ line, option }) => {
      const condition =
        line === null ? `if the data starts at line ${fit.body[0].line}` : `if line ${line} names the columns`;
      return `${condition}, add the option \`${joined(option, footer)}\``;
    });
    return this.refusal(first, this.misfit(first), hints, this.asData(fit.top, "comment: ''"));
  }

  private bottom(footer: string): Failure {
    const [first] = this.fit.bottom;
    const hints = [`if the table ends above it, add the option \`${footer}\``];
    return this.refusal(first, this.misfit(first), hints, this.asData(this.fit.bottom, 'footer: 0'));
  }

  private async totals(totals: Totals, footer: string | undefined): Promise<Failure> {
    const { first, last, subtotals, hidesSubtotals, isUnproven, means } = totals;
    const row = means ?? first ?? last ?? subtotals[0];
    const label = row.texts.find(means ? isMeanLabel : isTotalLabel)?.trim();
    const problem = `this row ${isUnproven ? 'looks like a total' : `has the ${means ? 'means' : 'sums'}`} of those ${first ? 'below' : 'above'} it${label ? `, under ${showText(label)}` : ''}`;
    const keep = 'if it is data, add `footer: 0`';
    const inView = 'add the option `footer: 0` to read all rows, and leave out the totals in a view';
    if (hidesSubtotals) return this.refusal(row, `${problem}, and some of those are subtotals`, [inView], []);
    if (subtotals.length === 0) {
      const option = joined(first && endOfHeaderOption(this.table, first), footer);
      return this.refusal(row, problem, [`the option \`${option}\` leaves it out`], [keep]);
    }
    const comment = await commentOption(this.table, this.options, subtotals, isUnproven ? namesTotal : hasTotalLabel);
    const hint = comment ? `the option \`${joined(comment, footer)}\` leaves out such rows` : inView;
    const also = last ? `, and line ${subtotals[0].line} has a subtotal` : '';
    return this.refusal(row, problem + also, [hint], comment ? [keep] : []);
  }

  /** A first row that fits every column of numbers or dates would be lost as the header. */
  private missingHeader(footer: string | undefined): Failure | null {
    const [header] = this.table.headerRows;
    if (this.options.header !== undefined || !this.fitsAsData(header) || this.hasDeclaredNames(header)) return null;
    const skip = header.line > 1 && this.options.skip === undefined ? `skip: ${header.line - 1}` : undefined;
    const order = this.table.columns.some(({ inferred }) => !inferred)
      ? ', and declare the columns in their order'
      : '';
    const hints = [`if the file has no header, add the option \`${joined(skip, 'header: false', footer)}\`${order}`];
    return this.refusal(header, `${showRow(header)} looks like data, not like a header`, hints, [
      'if it is one, add `header: true`',
    ]);
  }

  private fitsAsData(row: SampleRow | undefined): boolean {
    const { fit } = this;
    if (!row) return false;
    const values = fit.body.length > 0 ? fit.values(row) : [...row.kinds.keys()].filter((i) => isValue(row.kinds[i]));
    // A column of row names often has no name.
    if (values.length === 0 || fit.clashes(row).length > 0 || isBlankAt(row, fit.alwaysFilled[0] === 0 ? 0 : values[0]))
      return false;
    const [first] = values;
    const below = fit.body.filter((other) => isValue(other.kinds[first])).map(({ texts }) => Number(texts[first]));
    const countsOn =
      below.length > 1 && below.slice(0, 5).every((number, i) => number === Number(row.texts[first]) + i + 1);
    const cells = fit.body.flatMap((other) => values.filter((i) => isValue(other.kinds[i])).map((i) => other.texts[i]));
    const isAmongYears = cells.length > 0 && cells.map(Number).every(isYear);
    return !row.isSequence || countsOn || isAmongYears;
  }

  /** The header has fewer cells than every row. R gives its row names no header, or the first line is a title. */
  private shortHeader(footer: string | undefined): Failure | null {
    const { table, fit } = this;
    const width = table.header.names.length;
    // Further titles may follow, each padded to the width of the table.
    const isTitle = ({ extent, kinds, label }: SampleRow) =>
      extent === 1 && kinds.length > width && kinds[0] === 'word' && label.includes(' ');
    const start = width === 1 ? fit.body.findIndex((row) => !isTitle(row)) : 0;
    const first = fit.body[start];
    if (!table.hasHeader || !first || !fit.body.slice(start).every(({ extent }) => extent > width)) return null;
    const skip = `skip: ${first.line - 1}`;
    const hints = [
      `if it is data, the option \`${joined(skip, 'header: false', footer)}\` reads the columns by their order`,
    ];
    const isProse = first.texts.slice(1).some((text) => text.startsWith(' '));
    if (!first.kinds.some(isValue) && !isProse)
      hints.unshift(`if it names the columns, add the option \`${joined(skip, footer)}\``);
    // Only the rows of a sheet are all as long as the longest.
    const isSplit = table.headerRows[0].texts.length < first.texts.length;
    const whole = "if the file has one column, name a separator that it lacks, such as `separator: 'tab'`";
    if (isSplit && width === 1) hints.splice(isProse ? 0 : hints.length, 0, whole);
    const problem = `this row has ${first.extent} cells, but the header has ${width}`;
    return this.refusal(first, problem, hints, isSplit ? ['a value that holds the separator needs quotes'] : []);
  }

  private hasDeclaredNames({ texts }: SampleRow): boolean {
    const present = new Set(texts.map(looseName));
    const declared = this.table.columns.filter(({ inferred }) => !inferred);
    const isPresent = (name: string) => present.has(looseName(name));
    return declared.some(({ name }) => isPresent(name)) && this.input.assembly.requiredNames(declared).every(isPresent);
  }

  private misfit(row: SampleRow): string {
    const [position] = this.fit.clashes(row);
    if (position === undefined) return `${showRow(row)} does not look like the rows of the table`;
    const kind = { number: 'numbers', moment: 'dates' }[this.fit.typed.get(position) as string] ?? 'Bools';
    const column = position < this.table.header.names.length ? showText(this.nameAt(position)) : position + 1;
    return `this row does not look like data: it has ${showText(row.texts[position])} where column ${column} has ${kind}`;
  }

  /** The hints for reading the rows as data after all. `option` turns the test off, for where no declaration would. */
  private asData(rows: readonly SampleRow[], option: string): string[] {
    const { fit, table } = this;
    const [row] = rows;
    const clashes = [...new Set(rows.flatMap((one) => fit.clashes(one)))];
    if (rows.some(({ texts }) => texts.length < table.header.names.length)) {
      const isShort = clashes.length === 0 && rows.length === 1;
      return isShort
        ? [`if it is a row whose last cells were left off, add \`${joined("short: 'null'", option)}\``]
        : [];
    }
    if (clashes.length === 0) return option ? [`if it is data, add \`${option}\``] : [];
    const words = new Set(rows.flatMap((one) => fit.clashes(one).map((i) => one.texts[i].trim())));
    const added = new Map(clashes.map((i) => [this.nameAt(i), [...words]]));
    const nulls =
      words.size === 1 && !fit.hasGaps(row) && row.line > table.header.line && nullsOption(this.options, added);
    const declare =
      clashes.length === 1 ? showDeclaration(this.nameAt(clashes[0]), STRING) : 'those columns as Strings';
    return [
      ...(nulls ? [`if ${showText([...words][0])} stands for no value, add ${nulls}`] : []),
      `if it is data, declare ${declare}`,
    ];
  }

  private nameAt(position: number): string {
    return this.declared[position]?.name ?? this.table.header.names[position] ?? `column${position + 1}`;
  }

  private refusal(
    { line }: SampleRow,
    problem: string,
    hints: readonly string[],
    otherwise: readonly string[],
  ): Failure {
    const caution =
      this.input.files.length > 1
        ? ['an option holds for every file, so read files that differ as separate tables']
        : [];
    return failureAt(
      this.table.header.file,
      line,
      'stray-row',
      problem,
      [...hints, ...otherwise, ...caution].join('; '),
    );
  }
}

function joined(...options: (string | undefined)[]): string {
  return options.filter(Boolean).join(', ');
}

function showRow({ texts, filled }: SampleRow): string {
  const shown = texts.filter((text) => text.trim()).slice(0, SHOWN_CELLS);
  return shown.map((text) => showText(text.trim())).join(', ') + (filled > SHOWN_CELLS ? ', …' : '');
}

/** The table's first rows and these others, without any that repeat the header. */
function excerptOf(table: SampledTable, others: readonly SampleRow[], reachesEnd: boolean): Excerpt {
  const { headerRows, firstRows } = table;
  const known = (firstRows.at(-1) ?? headerRows.at(-1))?.line ?? 0;
  const later = new Map(others.filter(({ line }) => line > known).map((row) => [row.line, row]));
  const cell = tellingCell(table);
  const isRepeat = ({ texts }: SampleRow) =>
    cell >= 0 && headerRows.some((row) => texts[cell] === row.texts[cell] && repeats(texts, row));
  const rows = [...firstRows, ...[...later.values()].sort((a, b) => a.line - b.line)].filter(
    (row) => row.filled > 0 && !isRepeat(row),
  );
  return { rows, reachesEnd };
}

/** Reads no further than a footer that starts at the line could reach. */
async function rowsAround(table: SampledTable, line: number): Promise<Excerpt> {
  const rows: SampleRow[] = [];
  try {
    for await (const batch of table.rowsFrom(Math.max(table.header.line, line - LAST_ROWS))) {
      for (const row of batch) if (rows.push(row) > 2 * LAST_ROWS + FIRST_ROWS) return { rows, reachesEnd: false };
    }
  } catch (error) {
    // The rows before a fault of the file are still evidence.
    if (isFailureIn(error, table.header.file)) return { rows, reachesEnd: false };
    throw error;
  }
  return { rows, reachesEnd: true };
}
