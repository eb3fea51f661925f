// Follows each option and declaration that a reader of files can offer, and checks the values that come of it.

import { expect, onTestFinished, test } from 'vitest';
import { Sqlite as Database } from '../../../src/io/sqlite/library.ts';
import { insert, linesOf, remove } from '../../io/debezium/debezium-log.ts';
import { raw, sheetXml, workbook } from '../../io/readers/xlsx/workbook.ts';
import { project } from '../../support/project.ts';
import { adviceInReaders, clausesOf } from './reader-hints.ts';

interface Case {
  /** The content of the file `from`, or several files by name. */
  readonly file: string | Buffer | object;
  readonly from?: string;
  readonly columns?: string[];
  readonly options?: string[];
  readonly query?: string;
  /** The file as it is at a later `refresh`, which gives the hint. */
  readonly later?: string | Buffer;
  /** What the hint offers in backticks, each with what the query must then give. Rows are lists of their values. */
  readonly follow: Record<string, unknown>;
}

const TOTALS = 'shop,n\nA,1\nB,2\nTotal,3\n';
const AB = [
  ['A', 1],
  ['B', 2],
];
const WORD = 'shop,n\nA,1\nB,2\nC,none yet\n';
const TWO_TABLES = 'shop,n\nA,1\nB,2\n\ntown,size\nOslo,7\nBodø,5\n';
const sheet = (...rows) => workbook({ Data: rows });
const uncomputed = (result: number) =>
  workbook({ Data: [['x'], [raw('', `<f>1+1</f><v>${result}</v>`)]] }, { calculation: 'fullCalcOnLoad="1"' });

const debezium = (events, columns: string[], follow, ...options: string[]): Case => ({
  file: linesOf(events),
  from: 'e.jsonl',
  columns,
  options: ["format: 'debezium'", ...options],
  follow,
});
const read = (id: number, snapshot: string, lsn: number) => ({
  op: 'r',
  source: { snapshot, lsn },
  before: null,
  after: { id },
});
const inTable = (table: string, event) => ({ ...event, source: { ...event.source, table } });
const TWO_SNAPSHOTS = [read(1, 'first', 10), read(2, 'last', 10), read(1, 'last', 20)];

const CASES: Record<string, Case> = {
  'an unknown format': { file: 'n\n1\n', from: 't.txt', follow: { "format: 'csv'": [[1]] } },
  'an encoding': { file: Buffer.from('s\nZoë\n', 'latin1'), follow: { "encoding: 'windows-1252'": [['Zoë']] } },
  'UTF-16': { file: Buffer.from('s,n\nab,1\n', 'utf16le'), follow: { "encoding: 'utf-16le'": [['ab', 1]] } },
  'UTF-16 with the high byte first': {
    file: Buffer.from('s,n\nab,1\n', 'utf16le').swap16(),
    follow: { "encoding: 'utf-16be'": [['ab', 1]] },
  },
  'a taken name for the file': { file: 'f\n1\n', options: ["file: 'f'"], follow: { "file: 'f_file'": [[1, 't.csv']] } },
  'two separators': {
    file: 'a,b;c\nx,y;z\n',
    follow: { "separator: ','": [['x', 'y;z']], "separator: ';'": [['x,y', 'z']] },
  },
  'spaces for separators': { file: '"s" "n"\n"a b" 1\n', follow: { "separator: ' '": [['a b', 1]] } },
  'commas in one column': {
    file: 'name\nDoe, Jo\nRoe, Al\n',
    follow: { "separator: 'tab'": [['Doe, Jo'], ['Roe, Al']] },
  },
  'a day or a month': {
    file: 'd\n01/02/2024\n',
    follow: { "dates: 'DMY'": [['2024-02-01']], "dates: 'MDY'": [['2024-01-02']] },
  },
  'a point between semicolons': {
    file: 's;n\na;1.234\n',
    follow: { "decimal: '.'": [['a', 1.234]], "decimal: ','": [['a', 1234]] },
  },
  'a point in a whole number': { file: 's,n\na,1.234\n', columns: ['n: Int'], follow: { "decimal: ','": [[1234]] } },
  'a percentage without its sign': {
    file: 'n\n48%\n30\n',
    columns: ['n: Float'],
    follow: { 'n: String': [['30'], ['48%']] },
  },
  'a century': {
    file: 'd\n1 Feb 68\n1 Feb 69\n',
    follow: { 'century: 1910': [['1968-02-01'], ['1969-02-01']], 'century: 1969': [['1969-02-01'], ['2068-02-01']] },
  },
  'a distant century': {
    file: 'd\n1 Feb 55\n',
    follow: { 'century: 1940': [['1955-02-01']], 'century: 1969': [['2055-02-01']] },
  },
  'totals among the categories': {
    file: 'year,group,n\n1,a,20\n1,b,11\n1,Total,31\n2,a,4\n2,b,5\n2,Total,9\n3,a,7\n',
    query: 'count t',
    follow: { 'footer: 0': 7 },
  },
  'a formula that was never computed': { file: uncomputed(0), from: 't.xlsx', follow: { "formulas: 'keep'": [[0]] } },
  'a result that may be old': { file: uncomputed(5), from: 't.xlsx', follow: { "formulas: 'keep'": [[5]] } },
  'a merged number': {
    file: workbook({
      Data: sheetXml([
        ['x', 'n'],
        [70, 1],
        [null, 2],
      ]).replace('</worksheet>', '<mergeCells><mergeCell ref="A2:A3"/></mergeCells>$&'),
    }),
    from: 't.xlsx',
    query: 'sum t.x',
    follow: { "merged: 'fill'": 140, "merged: 'once'": 70 },
  },
  'an empty cell': { file: 's,n\na,\n', columns: ['n: Int'], follow: { 'n: Int?': [[null]] } },
  'an infinity': { file: 'n\n1.5\nInf\n', columns: ['n: Decimal(1)'], follow: { 'n: Float?': [[null], [1.5]] } },
  'a word in a declared column, which another has as a value': {
    file: 'id,s,n\n1,x,NA\n2,gone,gone\n3,NA,5\n',
    columns: ['s: String', 'n: Int?'],
    follow: {
      "nulls: (n: ['gone'])": [
        ['NA', 5],
        ['gone', null],
        ['x', null],
      ],
    },
  },
  'a word that one list for all lacks': {
    file: 'id,n\n1,x\n2,gone\n',
    columns: ['n: Int?'],
    options: ["nulls: ['x']"],
    follow: { "nulls: ['x', 'gone']": [[null], [null]] },
  },
  'a word that made a column text': {
    file: "id,n\n1,5\n2,don't know\n3,NA\n",
    query: 'sum t.n',
    follow: { "nulls: (n: ['don''t know'])": 5 },
  },
  'marks that were read as null': {
    file: 'id,n\n1,5\n2,NA\n',
    follow: {
      'nulls: []': [
        [1, '5'],
        [2, 'NA'],
      ],
    },
  },
  'the null of a dump among texts': {
    file: 'n,s\n1,a\n2,\\N\n',
    follow: {
      "nulls: ['\\N']": [
        [1, 'a'],
        [2, null],
      ],
      'nulls: []': [
        [1, 'a'],
        [2, '\\N'],
      ],
    },
  },
  'an apostrophe that was taken off': { file: "s\n'=1\n", follow: { "formulas: 'keep'": [["'=1"]] } },

  backslashes: { file: 'n,s\n1,"a \\"b\\", c"\n', follow: { "escape: '\\'": [[1, 'a "b", c']] } },
  'single quotes': {
    file: "n,s\n1,'a, b'\n2,'c'\n",
    follow: {
      "quote: ''''": [
        [1, 'a, b'],
        [2, 'c'],
      ],
    },
  },
  'a quote that is not closed': {
    file: 'n\ts\n1\t"a\n2\t"b" c\n',
    from: 't.tsv',
    follow: {
      "quote: ''": [
        [1, '"a'],
        [2, '"b" c'],
      ],
    },
  },
  'quotes that may swallow a row': {
    file: 'n\ts\n1\t"a\n2\tb"\n',
    from: 't.tsv',
    follow: {
      "quote: ''": [
        [1, '"a'],
        [2, 'b"'],
      ],
      "quote: '\"'": [[1, 'a\n2\tb']],
    },
  },
  'a short row': {
    file: 'a,b\n1\n2,3\n',
    follow: {
      "short: 'null'": [
        [1, null],
        [2, 3],
      ],
    },
  },
  'a value without a header': {
    file: 'a,\n1,\n2,3\n',
    follow: {
      'skip: 1, header: false': [
        [1, null],
        [2, 3],
      ],
    },
  },
  'names of rows, as R writes them': { file: 'n\nA,1\nB,2\n', follow: { 'skip: 1, header: false': AB } },
  'a title above text': {
    file: 'Towns\nname,land\nOslo,NO\nLund,SE\n',
    follow: {
      'skip: 1': [
        ['Lund', 'SE'],
        ['Oslo', 'NO'],
      ],
    },
  },
  'no header': {
    file: '1.5,A\n2,B\n',
    follow: {
      'header: false': [
        [1.5, 'A'],
        [2, 'B'],
      ],
      'header: true': [[2, 'B']],
    },
  },
  'a second header': { file: 'shop,n\nname,pieces\nA,1\nB,2\n', follow: { 'header: 2': AB, 'skip: 1': AB } },
  'a header where none is declared': {
    file: 'shop,n\nA,1\nB,2\n',
    options: ['header: false'],
    follow: { 'skip: 1': AB, 'header: true': AB },
  },
  'a remark': {
    file: 'shop,n\nA,1\n# of shops,\nB,2\n',
    follow: { "comment: '#'": AB, "comment: ''": [['# of shops', null], ...AB] },
  },
  'two tables': {
    file: TWO_TABLES,
    follow: {
      'skip: 4': [
        ['Bodø', 5],
        ['Oslo', 7],
      ],
      'footer: 3': AB,
    },
  },
  'a word in the last row': {
    file: WORD,
    follow: {
      'footer: 1': AB,
      "nulls: (n: ['none yet'])": [...AB, ['C', null]],
      'n: String': [
        ['1', 'A'],
        ['2', 'B'],
        ['none yet', 'C'],
      ],
    },
  },
  'a short last row': {
    file: 'shop,n\nA,1\nB,2\n\nC\n',
    follow: { 'footer: 1': AB, "short: 'null', footer: 0": [...AB, ['C', null]] },
  },
  totals: { file: TOTALS, follow: { 'footer: 1': AB, 'footer: 0': [...AB, ['Total', 3]] } },
  'totals and subtotals': {
    file: 'shop,n\nA,1\nSubtotal,1\nB,2\nTotal,3\n',
    follow: { "comment: 'Subtotal', footer: 1": AB },
  },
  'subtotals that start as the data does': {
    file: 'shop,n\nA,1\n"A\ntotal",1\nB,2\nTotal,3\n',
    query: 'sum t.n',
    follow: { 'footer: 0': 7 },
  },

  'two sheets': {
    file: workbook({ "Al's": [['n'], [1]], B: [['n'], [2]] }),
    from: 't.xlsx',
    follow: { "sheet: 'Al''s'": [[1]], "sheet: 'B'": [[2]] },
  },
  'an error cell': {
    file: sheet(['id', 'n'], ...['#N/A', '#REF!'].map((error, id) => [id, raw('t="e"', `<v>${error}</v>`)]), [2, 5]),
    from: 't.xlsx',
    columns: ['n: Int?'],
    follow: { "nulls: (n: ['#REF!'])": [[null], [null], [5]] },
  },
  'an error cell in an inferred column': {
    file: sheet(['id', 'n'], [1, raw('t="e"', '<v>#REF!</v>')], [2, raw('t="e"', '<v>#N/A</v>')], [3, 5]),
    from: 't.xlsx',
    follow: {
      "nulls: (n: ['#REF!'])": [
        [1, null],
        [2, null],
        [3, 5],
      ],
    },
  },
  'a cell without a header': {
    file: sheet(['a'], [1], [2, 3]),
    from: 't.xlsx',
    follow: {
      'skip: 1, header: false': [
        [1, null],
        [2, 3],
      ],
    },
  },
  'texts that come to merge': {
    file: sheet(['s'], ['4.1'], ['4.25']),
    later: sheet(['s'], ['4.1'], ['4.10']),
    from: 't.xlsx',
    follow: { 's: String': [['4.1'], ['4.10']] },
  },
  'two tables of a database': {
    file: new Database().exec('create table a (n); create table b (n); insert into b values (2)').serialize(),
    from: 't.db',
    follow: { "table: 'b'": [[2]] },
  },
  'two tags': { file: '<r><i n="1"/></r>', from: 't.xml', columns: ['n: Int'], follow: { "table: 'i'": [[1]] } },

  'rows inside an object': {
    file: '{"data": [{"id": 1}, {"id": 2}]}',
    from: 't.json',
    columns: ['id: Int?'],
    follow: { "rows: 'data'": [[1], [2]], "format: 'jsonl'": [[null]] },
  },
  'a word among numbers in JSON': {
    file: '{"s": "gone", "n": 1}\n{"s": "a", "n": "gone"}\n',
    from: 't.jsonl',
    follow: {
      "nulls: (n: ['gone'])": [
        ['a', null],
        ['gone', 1],
      ],
    },
  },
  'a number in quotes': {
    file: '{"n": "1,234"}',
    from: 't.json',
    columns: ['n: Decimal(3)'],
    follow: { "decimal: '.'": [[1234]], "decimal: ','": [[1.234]] },
  },
  'a date in quotes': {
    file: '{"d": "01/02/2024"}',
    from: 't.json',
    columns: ['d: Date'],
    follow: { "dates: 'DMY'": [['2024-02-01']] },
  },

  'an event without a field': debezium([insert({ id: 1 })], ['id: Int key', 'n: Int'], { 'n: Int?': [[1, null]] }),
  'a time without a unit': debezium([insert({ at: 1000 })], ['at: Timestamp key'], {
    "timestamps: 'millis'": [['1970-01-01T00:00:01']],
    "timestamps: 'micros'": [['1970-01-01T00:00:00.001000']],
  }),
  'times in two units': debezium(
    [insert({ created: 1.7e12, changed: 1.7e15 })],
    ['created: Timestamp key', 'changed: Timestamp'],
    { "timestamps: (created: 'millis', changed: 'micros')": [['2023-11-14T22:13:20', '2023-11-14T22:13:20']] },
    "timestamps: 'micros'",
  ),
  'a decimal without a schema': debezium([insert({ n: '1234' })], ['n: Decimal(2) key'], {
    "decimals: 'text'": [[1234]],
    "decimals: 'base64'": [[-26588.24]],
  }),
  'an Int in base64': debezium([insert({ n: 'AQA=' })], ['n: Int key'], { "decimals: 'base64'": [[256]] }),
  'a decimal that is no base64': debezium(
    [insert({ n: '1.5' })],
    ['n: Decimal(1) key'],
    { "decimals: 'text'": [[1.5]] },
    "decimals: 'base64'",
  ),
  'a second snapshot': debezium(TWO_SNAPSHOTS, ['id: Int key'], {
    "snapshots: 'whole'": [[1]],
    "snapshots: 'partial'": [[1], [2]],
  }),
  'a second snapshot without the table': debezium(
    [inTable('t', read(1, 'first', 10)), ...[10, 20].map((lsn) => inTable('u', read(9, 'last', lsn)))],
    ['id: Int key'],
    { "snapshots: 'partial'": [[1]] },
  ),
  'an insert of a key that is there': debezium(
    [1, 2].map((n) => insert({ id: 1, n }, { connector: 'postgresql', lsn: n, ts_ms: n })),
    ['id: Int key', 'n: Int'],
    { "snapshots: 'partial'": [[1, 2]] },
  ),
  'a second snapshot without a key': debezium(TWO_SNAPSHOTS, ['id: Int'], { "snapshots: 'whole'": [[1]] }),
  'an old row that may be partial': debezium(
    [insert({ id: 1 }), insert({ id: 2 }), remove({ id: 1 }, { connector: 'postgresql' })],
    ['id: Int'],
    { "before: 'full'": [[2]] },
  ),
  'a key that may be a stand-in': debezium([insert({ id: 1 }), remove({ id: 0 })], ['id: Int key'], {
    "before: 'full'": [[1]],
  }),
  'events of a nearly equal name': debezium([insert({ id: 1 }, { table: 'T_' })], ['id: Int key'], {
    "table: 'T_'": [[1]],
  }),
  'events of two schemas': debezium(
    [insert({ id: 1 }, { schema: 'a', table: 't' }), insert({ id: 2 }, { schema: 'b', table: 't' })],
    ['id: Int key'],
    { "table: 'a.t'": [[1]] },
  ),
};

/** Texts that look like advice, and are none. */
const NO_ADVICE = [/breaks its promise/];

/** The ways out that some case has taken. */
const followed: string[] = [];

/** The part of a message that offers this. It must be there. */
function take(message: string, offer: string): void {
  const clause = clausesOf(message.replace(/^.*\nhint: /s, '')).find(
    (it) => it.includes(`\`${offer}\``) || it.includes(`\`with (${offer})\``),
  );
  expect(clause, `${offer} is not offered by ${message}`).toBeDefined();
  followed.push(clause);
}

const replacing = (entries: readonly string[], offer: string) => [
  ...entries.filter((it) => it.split(':')[0] !== offer.split(':')[0]),
  offer,
];

test.each(Object.entries(CASES))(
  '%s',
  async (_, { file, from = 't.csv', columns, options = [], query = 't', later, follow }) => {
    const script = (declared, given) =>
      `table t ${declared ? `(${declared.join(', ')})` : ''} from '${from}' ${given.length > 0 ? `with (${given.join(', ')})` : ''}; ${query};`;
    for (const [offer, expected] of Object.entries(follow)) {
      const { outcome, value, write } = project({ [from]: file });
      let first = await outcome(script(columns, options));
      if (later) {
        write({ [from]: later });
        first = await outcome('refresh;');
      }
      take(first.error ?? first.notes.join('; '), offer);
      const declares = /: [A-Z]/.test(offer);
      const mended = declares
        ? script(columns ? replacing(columns, offer) : [offer, '...'], options)
        : script(columns, replacing(options, offer));
      const result = await value(mended);
      expect(Array.isArray(result) ? result.map(Object.values) : result, offer).toEqual(expected);
    }
  },
);

test('a folder of files with another extension', async () => {
  const { error, value } = project({ 'd/a.txt': 'n\n1\n' });
  take(await error("schema S from 'd';"), "format: 'csv'");
  expect(await value("schema S from 'd' with (format: 'csv'); S.a.n;")).toEqual([1]);
});

test('a database that this program has open', async () => {
  const { at, error, value } = project();
  const database = new Database(at('t.csv')).exec(
    'create table a (n); insert into a values (1); begin; select * from a',
  );
  onTestFinished(() => void database.close());
  take(await error("table t from 't.csv';"), "format: 'sqlite'");
  expect(await value("table t from 't.csv' with (format: 'sqlite'); t.n;")).toEqual([1]);
});

test('every piece of advice in the readers has been followed above', () => {
  const advice = adviceInReaders().filter(({ text }) => !NO_ADVICE.some((pattern) => pattern.test(text)));
  expect(advice.length).toBeGreaterThan(50);
  const unfollowed = advice.filter(({ pattern }) => !followed.some((clause) => pattern.test(clause)));
  expect(unfollowed.map(({ file, text }) => `${file}: ${text}`)).toEqual([]);
});
