import { posix } from 'node:path';
import { reserveMemory } from '../../../core/values/limits.ts';
import { type Archive, damaged } from './archive.ts';
import { readStyles, type Style } from './styles.ts';
import { type Attributes, isStringPiece, isTrue, unescaped, visit } from './xml.ts';

const MAX_STRINGS_BYTES = 512 * 2 ** 20;

/** What the sheets of a workbook share. */
export interface Workbook {
  /** The part of each sheet, by name. Sheets that hold only a chart are left out. */
  readonly sheets: ReadonlyMap<string, string>;
  readonly strings: readonly string[];
  readonly styles: readonly Style[];
  readonly startsIn1904: boolean;
  /** The workbook says that its formulas have yet to be computed. */
  readonly hasStaleResults: boolean;
}

interface Relation {
  readonly kind: string;
  readonly part: string;
}

export async function readWorkbook(archive: Archive): Promise<Workbook> {
  const main = archive.has('_rels/.rels') && partOfKind(await relationsOf(archive, ''), 'officeDocument');
  if (!main || main.endsWith('.bin')) throw damaged(archive.file, 'it is another kind of archive, such as ods or xlsb');
  const relations = await relationsOf(archive, main);
  const sheets = new Map<string, string>();
  let startsIn1904 = false;
  let hasStaleResults = false;
  await visit(archive, main, {
    open(name, attributes) {
      if (name === 'workbookPr') startsIn1904 ||= isTrue(attributes.date1904);
      if (name === 'calcPr') hasStaleResults = awaitsCalculation(attributes);
      if (name !== 'sheet') return;
      const [, id = ''] = Object.entries(attributes).find(([key]) => key.endsWith(':id')) ?? [];
      const relation = relations.get(id);
      if (relation?.kind === 'worksheet') sheets.set(unescaped(attributes.name ?? ''), relation.part);
    },
  });
  const [strings, styles] = ['sharedStrings', 'styles'].map((kind) => partOfKind(relations, kind));
  return {
    sheets,
    strings: strings && archive.has(strings) ? await readStrings(archive, strings) : [],
    styles: styles ? await readStyles(archive, styles) : [],
    startsIn1904,
    hasStaleResults,
  };
}

/** Programs that write a workbook without computing it ask the spreadsheet to do so. Manual mode computes on saving, unless that is off. */
function awaitsCalculation({ fullCalcOnLoad, calcMode, calcOnSave = '1', calcCompleted = '1' }: Attributes): boolean {
  return isTrue(fullCalcOnLoad) || !isTrue(calcCompleted) || (calcMode === 'manual' && !isTrue(calcOnSave));
}

async function relationsOf(archive: Archive, part: string): Promise<Map<string, Relation>> {
  const { dir, base } = posix.parse(part);
  const relations = new Map<string, Relation>();
  await visit(archive, posix.join(dir, '_rels', `${base}.rels`), {
    open(name, { Id = '', Type = '', Target = '' }) {
      if (name !== 'Relationship') return;
      relations.set(Id, { kind: posix.basename(Type), part: posix.resolve('/', dir, Target).slice(1) });
    },
  });
  return relations;
}

function partOfKind(relations: ReadonlyMap<string, Relation>, wanted: string): string | undefined {
  return [...relations.values()].find(({ kind }) => kind === wanted)?.part;
}

async function readStrings(archive: Archive, part: string): Promise<string[]> {
  const strings: string[] = [];
  const visitor = {
    open(name: string) {
      if (name === 'si') strings.push('');
    },
    close(name: string, text: string, parents: readonly string[]) {
      reserveMemory(32 + text.length);
      if (isStringPiece(name, parents)) strings[strings.length - 1] += unescaped(text);
    },
  };
  await visit(archive, part, visitor, MAX_STRINGS_BYTES);
  return strings;
}
