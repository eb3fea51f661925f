import type { DataFile } from '../../files.ts';
import { passingOver } from '../../rejects.ts';
import { type FileTable, type Format, type Input, reportProgress, type SourceColumn } from '../format.ts';
import { chooseName, gridFormat } from '../grid/format.ts';
import type { Grid, Row } from '../grid/grid.ts';
import { FIRST_ROWS, type SampledTable } from '../layout/sample.ts';
import { strayRowsBehind } from '../layout/stray-rows.ts';
import { Archive } from './archive.ts';
import { filledDown, mergedTexts, readMerges } from './merges.ts';
import { sheetRows } from './sheet.ts';
import { bodyOf, chosenRows, sampledTable } from './table.ts';
import { readWorkbook, type Workbook } from './workbook.ts';

async function openSheet(file: DataFile, input: Input, columns: readonly SourceColumn[]): Promise<SampledTable & Grid> {
  const archive = await Archive.open(file);
  try {
    const { options, sample } = input;
    const stored = await readWorkbook(archive);
    const workbook = options.formulas === 'keep' ? { ...stored, hasStaleResults: false } : stored;
    const names = options.sheet === undefined ? await filledSheets(archive, workbook) : [...workbook.sheets.keys()];
    const name = chooseName(file, 'sheet', names, options.sheet);
    const first = await firstRows(chosenRows(sheetRows(archive, workbook, name), options), FIRST_ROWS);
    const allMerges = () => readMerges(archive, workbook.sheets.get(name) as string);
    const merges = sample && file.size > sample.bytes ? null : await allMerges();
    const sheet = await sampledTable(file, input, columns, first, {
      rows: () => reread(file, { ...input, progress: undefined }, workbook, name),
      async mergedTexts(line, width) {
        const above = await firstRows(sheetRows(archive, workbook, name), line);
        return mergedTexts(merges ?? (await allMerges()), above, line, width);
      },
    });
    return {
      ...sheet,
      isDatabase: false,
      advice: 'see the options `sheet`, `skip` and `header`',
      rows: ({ reject = passingOver(options), tally } = {}) =>
        filledDown(
          bodyOf(sheet, { ...input, reject, tally }, reread(file, input, workbook, name)),
          merges ?? [],
          options,
        ),
    };
  } finally {
    archive.close();
  }
}

export const xlsx: Format = {
  ...gridFormat(openSheet, {
    diagnose: (failure, file, input, columns) => strayRowsBehind(failure, input, () => openSheet(file, input, columns)),
  }),

  async tables(input) {
    const archive = await Archive.open(input.files[0]);
    const sheets = await readWorkbook(archive)
      .then((workbook) => filledSheets(archive, workbook))
      .finally(() => archive.close());
    const tables: FileTable[] = [];
    for (const sheet of sheets) {
      const columns = await xlsx.describe({ ...input, options: { ...input.options, sheet } }, [], true);
      tables.push({ name: sheet, options: { sheet }, columns, key: [], references: [] });
    }
    return tables;
  },
};

/** The names of the sheets that are not empty. If all are, it gives the first, so that the error can name it. */
async function filledSheets(archive: Archive, workbook: Workbook): Promise<string[]> {
  const all = [...workbook.sheets.keys()];
  const filled: string[] = [];
  for (const sheet of all) {
    if ((await firstRows(sheetRows(archive, workbook, sheet), 1)).length > 0) filled.push(sheet);
  }
  return filled.length > 0 ? filled : all.slice(0, 1);
}

async function firstRows(batches: AsyncIterable<Row[]>, count: number): Promise<Row[]> {
  const first: Row[] = [];
  for await (const rows of batches) {
    if (first.push(...rows) >= count) break;
  }
  return first.slice(0, count);
}

async function* reread(file: DataFile, input: Input, workbook: Workbook, sheet: string): AsyncIterable<Row[]> {
  const archive = await Archive.open(file);
  try {
    yield* sheetRows(archive, workbook, sheet, (share) => reportProgress(input, file, share * file.size));
  } finally {
    archive.close();
  }
}
