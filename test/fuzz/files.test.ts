// The readers of files that have no fuzz test of their own.
import { readFileSync } from 'node:fs';
import * as arrow from 'apache-arrow';
import { unzipSync, zipSync } from 'fflate';
import { expect } from 'vitest';
import { IqlError, open } from '../../src/index.ts';
import { matchGlob } from '../../src/io/glob.ts';
import { load, schemaOf, sourceOf } from '../io/readers/folder.ts';
import { CLOCK, DATE, MONEY, raw, STAMP, stored, workbook, ZIP } from '../io/readers/xlsx/workbook.ts';
import { folderWith } from '../support/folder.ts';
import { fuzzParser } from './parsers.ts';

const XML_PIECES = [...'<>/"&;= ', '<a>', '</a>', '<!--', '-->', '<![CDATA[', '&#0;', '&#x1F600;', '&e;', '<?p '];
const BYTE_PIECES = ['\0\0\0\0', '\x7f\x7f\x7f\x7f', '\x01', '\x15', '\x19'];

fuzzParser('XML', 60, {
  samples: [
    '<?xml version="1.0" encoding="latin1"?><shop><a id="1" day="2024-01-31">1.5<b/>2</a><a node="x"/></shop>',
    `<!DOCTYPE a [<!ENTITY e "x&#38;#38;"><!ATTLIST a k (p|q) "p" n NMTOKENS #IMPLIED>]><a n=" &e; ">&e;</a>`,
  ],
  pieces: [...XML_PIECES, '<!ENTITY ', '<!ATTLIST a ', ' n CDATA #IMPLIED', '%e;', ' parent="1"', ' PCData="1"'],
  parse: (bytes) => schemaOf(sourceOf(bytes, { from: 't.xml' })),
});

const CELLS = [raw('t="s"', '<v>0</v>'), raw('t="b"', '<f>1</f><v>1</v>'), raw('t="d"', '<v>2024-01-31</v>')];
const NUMBERS = [DATE, STAMP, CLOCK, MONEY, ZIP].map((style) => stored(45_000.5, style));
const BOOK = workbook({ s: [[...'abcdefgh'], [...CELLS, ...NUMBERS]] }, { strings: '<si><t>x_x000D_</t></si>' });
const PARTS = unzipSync(BOOK);

async function readWorkbook(bytes: Buffer): Promise<void> {
  const { rows } = await load(bytes, { from: 't.xlsx' });
  expect(rows.join()).not.toMatch(/NaN|Infinity|undefined/);
}

fuzzParser("a workbook's archive", 30, { samples: [BOOK], pieces: BYTE_PIECES, parse: readWorkbook });

for (const part of ['xl/0.xml', 'xl/styles.xml', 'xl/workbook.xml', 'xl/_rels/workbook.xml.rels']) {
  fuzzParser(`a workbook's ${part}`, 15, {
    samples: [Buffer.from(PARTS[part])],
    pieces: [...XML_PIECES, ...'-.09[', 'e303', 'e-320', '<c/>', '<row/>', ' r="XFD1"', ' r="1048576"', '../'],
    parse: (bytes) => readWorkbook(Buffer.from(zipSync({ ...PARTS, [part]: bytes }, { level: 0 }))),
  });
}

/** Moving the later bytes of a binary file would spoil every offset, so a spoiled stretch keeps its length. */
function inPlace(sound: Buffer, bytes: Buffer): Buffer {
  const start = bytes.findIndex((byte, i) => byte !== sound[i]);
  const copy = Buffer.from(sound);
  if (start >= 0 && start < sound.length) bytes.copy(copy, start, start, start + 2);
  return copy;
}

for (const name of ['snappy', 'gzip']) {
  const sound = readFileSync(new URL(`../io/readers/fixtures/${name}.parquet`, import.meta.url));
  fuzzParser(`Parquet (${name})`, 20, {
    samples: [sound],
    pieces: BYTE_PIECES,
    parse: (bytes) => load(inPlace(sound, bytes), { from: 't.parquet' }),
  });
}

const lists = arrow.vectorFromArray([[1], null], new arrow.List(new arrow.Field('item', new arrow.Int32())));
const columns = { n: arrow.vectorFromArray([1n, null]), s: arrow.vectorFromArray(['a', 'é']), l: lists };
const db = await open();
await db.run('table t (n: Int?, s: String?, l: [Int?]?)');

for (const format of ['stream', 'file']) {
  const sound = Buffer.from(arrow.tableToIPC(new arrow.Table(columns), format));
  fuzzParser(`an Arrow ${format}`, 100, {
    samples: [sound],
    pieces: BYTE_PIECES,
    refusal: IqlError,
    parse: (bytes) => db.table('t').insert(inPlace(sound, bytes)),
  });
}

const TREE = { 'in/k=1/a.csv': 'n\n1\n', [`in/k=%41/${'a'.repeat(60)}.csv`]: 'n\n2\n' };

fuzzParser('globs', 60, {
  samples: ['**/*.csv', 'k=?/[a-c].{csv,tsv}', '{k=1/a,b}.*'],
  pieces: [...'*?[]{},!^-()|+@\\', '*a', '{a,', '[z-a]', '[[:alpha:]]', '{1..3}', '..', '**/'],
  // No pattern may lead out of the test's folder.
  parse: (bytes) =>
    matchGlob(
      folderWith(TREE),
      `in/${bytes
        .toString()
        .replaceAll('\0', '')
        .replace(/\.+(?=\/|$)/g, '')}`,
    ),
});
