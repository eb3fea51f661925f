import { looseName } from '../../../core/diagnostics/suggest.ts';
import { INT, nullable } from '../../../core/typed/type.ts';
import type { DataFile } from '../../files.ts';
import { showText } from '../../messages.ts';
import { digestOf } from '../fingerprint.ts';
import type { FileTable, Format, Input, SourceColumn } from '../format.ts';
import { chooseName, gridFormat } from '../grid/format.ts';
import { Elements, gridOf, PLACES, type XmlDocument } from './elements.ts';
import { parseDocument } from './parse.ts';

const KEPT_MS = 5000;
const PLACE_COLUMNS: readonly SourceColumn[] = PLACES.map((name, i) => ({ name, type: nullable(INT, i > 0) }));

/** The tables of a schema are read one after another, and share one parse while the file's bytes stay the same. */
let latest: { key: string; document: XmlDocument; expiry: NodeJS.Timeout } | undefined;

async function documentOf(file: DataFile, input: Input): Promise<XmlDocument> {
  if (input.sample) return parseDocument(file, input);
  const keyNow = async () => JSON.stringify([await digestOf(file), file.gzip, input.options.encoding]);
  const key = await keyNow();
  if (latest?.key === key) {
    latest.expiry.refresh();
    return latest.document;
  }
  const document = await parseDocument(file, input);
  if (key === (await keyNow())) {
    clearTimeout(latest?.expiry);
    latest = { key, document, expiry: setTimeout(forget, KEPT_MS).unref() };
  }
  return document;
}

function forget(): void {
  latest = undefined;
}

function chosen(file: DataFile, document: XmlDocument, given: string | undefined): Elements {
  return document.get(chooseName(file, 'table', [...document.keys()], given)) as Elements;
}

/** The format that reads, of each file, the elements that `open` gives. */
function elementFormat(
  open: (file: DataFile) => Promise<Elements> | Elements,
  expected?: readonly SourceColumn[],
): Format {
  return gridFormat(async (file) => gridOf(file, await open(file), expected), { gzip: true });
}

export const xml: Format = {
  async describe(input, declared, inferRest) {
    const format = elementFormat(async (file) => chosen(file, await documentOf(file, input), input.options.table));
    const columns = await format.describe(input, declared, inferRest);
    return columns.map(
      (column) => (column.inferred && PLACE_COLUMNS.find(({ name }) => name === column.name)) || column,
    );
  },

  read(input, columns, row) {
    const { table } = input.options;
    let tellsOfDtd = input.isFirstLoad;
    const open = async (file: DataFile) => {
      const document = await documentOf(file, input);
      const isAbsent = table !== undefined && ![...document.keys()].some((tag) => looseName(tag) === looseName(table));
      if (isAbsent && file.member === undefined)
        input.note?.(`${file.name} has no element ${showText(table)}, so it gives no rows`);
      const elements = isAbsent ? new Elements() : chosen(file, document, table);
      if (tellsOfDtd && elements.mayLackDefaults) {
        tellsOfDtd = false;
        input.note?.(
          `${file.name} names a DTD, which is not read; an attribute that is left out is null, whatever its default there`,
        );
      }
      return elements;
    };
    const expected = columns.filter(({ name }) => !input.assembly.paths.has(name));
    return elementFormat(open, expected).read(input, columns, row);
  },

  async tables(input) {
    const tables: FileTable[] = [];
    for (const [name, elements] of await documentOf(input.files[0], input)) {
      const columns = await elementFormat(() => elements).describe(input, PLACE_COLUMNS, true);
      const children = [...elements.children];
      tables.push({ name, options: { format: 'xml', table: name }, columns, key: [0], references: [], children });
    }
    return tables;
  },
};
