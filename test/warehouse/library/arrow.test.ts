import * as flechette from '@uwdata/flechette';
import * as arrow from 'apache-arrow';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { IqlError, open } from '../../../src/index.ts';
import { refusal } from '../../support/library.ts';

async function warehouse(columns: string) {
  const db = await open();
  await db.run(`table t (${columns}); view v = [r | r <- t]`);
  return { db, table: db.table('t'), view: db.view('v') };
}

/** A vector of whole numbers as they are stored, which spares them the rounding of apache-arrow's builders. */
function stored(type, counts, bits = type.bitWidth ?? 64) {
  const bytes = new Uint8Array((counts.length * bits) / 8);
  const nullBitmap = new Uint8Array(64);
  for (const [i, count] of counts.entries()) {
    if (count === null) continue;
    nullBitmap[i >> 3] |= 1 << (i & 7);
    for (let at = 0; at < bits / 8; at++) bytes[(i * bits) / 8 + at] = Number((BigInt(count) >> BigInt(8 * at)) & 255n);
  }
  const data = new type.ArrayType(bytes.buffer);
  return arrow.makeVector(arrow.makeData({ type, length: counts.length, nullBitmap, data }));
}

const built = (type) => (values) => arrow.vectorFromArray(values, type);
const asInt = (n) => (Number.isSafeInteger(Number(n)) ? Number(n) : n);
const asDecimal = (n, scale) => {
  const digits = String(n < 0n ? -n : n).padStart(scale + 1, '0');
  return `${n < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
};
const between = (min, max) => fc.bigInt({ min, max });
const digits = (count) => fc.oneof(between(-(2n ** 54n), 2n ** 54n), between(1n - 10n ** count, 10n ** count - 1n));
const DAYS = between(-719_162n, 2_932_896n);
const day = (n) => new Date(Number(n) * 86_400_000).toISOString().slice(0, 10);
const moment = (micros) => {
  const rest = ((micros % 1000n) + 1000n) % 1000n;
  return new Date(Number((micros - rest) / 1000n)).toISOString().replace('Z', String(rest).padStart(3, '0'));
};
const TEXT = fc.oneof(fc.string({ unit: 'binary', maxLength: 20 }), fc.constantFrom('\ufeffa', '\ufffd', '\0'));
const same = (value) => value;
const exact = (column, type, values, host, bits?) => [column, values, (all) => stored(type, all, bits), host];

/** The column's type, its values, how apache-arrow holds them, and how an object would give them. */
const KINDS = [
  ...[8, 16, 32, 64].flatMap((bits) => [
    exact('Int', new arrow.Int(true, bits), between(-(2n ** BigInt(bits - 1)), 2n ** BigInt(bits - 1) - 1n), asInt),
    exact('Int', new arrow.Int(false, bits), between(0n, 2n ** BigInt(bits) - 1n), asInt),
  ]),
  exact('Int', new arrow.Decimal(0, 76, 256), digits(76n), asInt),
  exact('Int', new arrow.Decimal(-2, 38), digits(38n), (n) => asInt(n * 100n)),
  exact('Decimal(2)', new arrow.Decimal(2, 38), digits(38n), (n) => asDecimal(n, 2)),
  exact('Decimal(2)', new arrow.Decimal(1, 9, 32), between(-999_999_999n, 999_999_999n), (n) => asDecimal(n, 1)),
  exact('Decimal(9)', new arrow.Decimal(3, 76, 256), digits(76n), (n) => asDecimal(n, 3)),
  exact('Decimal', new arrow.Decimal(40, 76, 256), digits(76n), (n) => asDecimal(n, 40)),
  exact('Date', new arrow.DateDay(), DAYS, day, 32),
  ['Date', DAYS, (all) => built(new arrow.DateMillisecond())(all.map((n) => (n === null ? n : new Date(day(n))))), day],
  ...[null, 'Asia/Kolkata'].flatMap((zone) => [
    exact(
      'Timestamp',
      new arrow.TimestampSecond(zone),
      digits(10n).map((n) => n % 10n ** 10n),
      (n) => moment(n * 1_000_000n),
    ),
    exact('Timestamp', new arrow.TimestampMillisecond(zone), between(-(10n ** 13n), 10n ** 14n), (n) =>
      moment(n * 1000n),
    ),
    exact('Timestamp', new arrow.TimestampMicrosecond(zone), between(-(10n ** 16n), 2n * 10n ** 17n), moment),
    exact(
      'Timestamp',
      new arrow.TimestampNanosecond(zone),
      between(-(2n ** 53n), 2n ** 53n).map((n) => n * 1000n),
      (n) => moment(n / 1000n),
    ),
  ]),
  ['Float', fc.double({ noNaN: true, noDefaultInfinity: true }), built(new arrow.Float64()), same],
  ['Float', fc.float({ noNaN: true, noDefaultInfinity: true }), built(new arrow.Float32()), same],
  ['Float', fc.integer({ min: -2000, max: 2000 }).map((n) => n / 8), built(new arrow.Float16()), same],
  ['Bool', fc.boolean(), built(new arrow.Bool()), same],
  ...[arrow.Utf8, arrow.LargeUtf8, arrow.Utf8View].map((Type) => ['String', TEXT, built(new Type()), same]),
  ['String', TEXT, built(new arrow.Dictionary(new arrow.Utf8(), new arrow.Int16())), same],
  [
    '[Int?]',
    fc.array(fc.option(fc.integer())),
    built(new arrow.List(new arrow.Field('x', new arrow.Int32(), true))),
    same,
  ],
  [
    '(a: Bool, b: String?)',
    fc.record({ b: fc.option(TEXT), a: fc.boolean() }),
    built(new arrow.Struct([new arrow.Field('b', new arrow.Utf8(), true), new arrow.Field('a', new arrow.Bool())])),
    same,
  ],
];

/** flechette, which comes last, cannot hold a scale below zero. */
const FORMS = [
  same,
  (table) => arrow.tableToIPC(table, 'stream'),
  (table) => arrow.tableToIPC(table, 'file').slice().buffer,
  (table) => Buffer.concat([Buffer.of(0), arrow.tableToIPC(table)]).subarray(1),
  (table) => flechette.tableFromIPC(arrow.tableToIPC(table), { useDate: true, useBigInt: true }),
];

describe('Arrow', () => {
  test.each(KINDS.map((kind, i) => [i, ...kind]))(
    'kind %i goes into %s and comes out',
    async (seed, type, values, vector, host) => {
      const { db, table, view } = await warehouse(`id: Int key, x: ${type}?`);
      const given = fc.sample(fc.option(values), { seed, numRuns: 40 });
      const ids = arrow.makeVector(Int32Array.from(given.keys()));
      const whole = new arrow.Table({ x: vector(given), id: ids });
      // apache-arrow writes the wrong bytes for a slice of text views.
      const slice = (start, end) =>
        arrow.DataType.isUtf8View(whole.schema.fields[0].type)
          ? new arrow.Table({ x: vector(given.slice(start, end)), id: ids.slice(start, end) })
          : whole.slice(start, end);
      const cut = slice(3, 14).concat(slice(14, 40));
      table.insert(given.map((x, id) => ({ id, x: x === null ? null : host(x) })).slice(3));
      const expected = view.value();
      const written = view.toArrow();
      const inputs = [
        ...FORMS.slice(0, whole.schema.fields[0].type.scale < 0 ? -1 : undefined).map((form) => form(cut)),
        whole.batches[0].slice(3),
        written,
        arrow.tableFromIPC(written),
      ];
      for (const input of inputs) {
        await db.run('delete from t');
        table.insert(input);
        expect(view.value()).toEqual(expected);
      }
    },
  );

  test('apache-arrow reads the types and values that a view gives', async () => {
    const { table, view } = await warehouse(
      'n: Int, big: Int, huge: Int, d: Decimal(2), free: Decimal, f: Float, b: Bool?, s: String, day: Date, at: Timestamp, l: [{Int, String}]',
    );
    expect(arrow.tableFromIPC(view.toArrow()).numRows).toBe(0);
    expect(arrow.tableFromIPC(view.toArrow()).numCols).toBe(11);
    table.insert(view.toArrow());
    const row = { n: -(2n ** 63n), big: 2n ** 63n, huge: 10n ** 80n, d: '-4.50', free: `1.${'1'.repeat(50)}`, f: 0.1 };
    table.insert({ ...row, b: null, s: 'é', day: '1969-12-31', at: '9999-12-31T23:59:59.999999', l: [[1, 'a']] });
    const read = arrow.tableFromIPC(view.toArrow());
    expect(read.schema.fields.map((field) => `${field}${field.nullable ? '?' : ''}`)).toMatchInlineSnapshot(`
      [
        "n: Int64",
        "big: Decimal[38e0]",
        "huge: Utf8",
        "d: Decimal[38e+2]",
        "free: Decimal[76e+50]",
        "f: Float64",
        "b: Bool?",
        "s: Utf8",
        "day: Date32<DAY>",
        "at: Timestamp<MICROSECOND>",
        "l: List<Struct<{column1:Int64, column2:Utf8}>>",
      ]
    `);
    const cell = (name) => read.getChild(name).get(0);
    expect(['n', 'huge', 'f', 'b', 's', 'day'].map(cell)).toEqual([
      row.n,
      String(row.huge),
      0.1,
      null,
      'é',
      -86_400_000,
    ]);
    expect(['big', 'd'].map((name) => String(cell(name)))).toEqual([String(row.big), '-450']);
    const words = Array.from(read.getChild('free').data[0].values, BigInt);
    expect(words.reduceRight((high, word) => (high << 32n) | word)).toBe(BigInt('1'.repeat(51)));
    expect(read.getChild('at').data[0].values[0]).toBe(253_402_300_799_999_999n);
    expect(cell('l').get(0).toJSON()).toEqual({ column1: 1n, column2: 'a' });
    table.insert(read);
    expect(view.value()[1]).toEqual(view.value()[0]);
  });

  test('takes the rarer layouts', async () => {
    const { int32, utf8 } = flechette;
    const lists = [[1, 2], null, [3, 4], [5, 6]];
    const texts = ['a', 'a', null, 'b'];
    for (const [column, type, values, expected = values] of [
      ['[Int]', flechette.largeList(int32()), lists],
      ['[Int]', flechette.fixedSizeList(int32(), 2), lists],
      ['[{String, Int}]', flechette.map(utf8(), int32()), [new Map([['a', 1]]), null], [[['a', 1]], null]],
      ['String', flechette.runEndEncoded(int32(), utf8()), texts],
      ['String', flechette.dictionary(utf8()), texts],
      ['Decimal(2)', flechette.decimal64(12, 1), [-1.5, null], ['-1.50', null]],
      ['Int', flechette.nullType(), [null, null]],
    ]) {
      const { table, view } = await warehouse(`id: Int key, x: ${column}?`);
      const given = flechette.tableFromArrays(
        { id: [...values.keys()], x: values },
        { types: { x: type }, maxBatchRows: 3 },
      );
      for (const input of [given, flechette.tableToIPC(given, { format: 'file' })]) {
        table.upsert(input);
        expect(view.value().map(({ x }) => x)).toEqual(expected);
      }
    }
  });

  test('a single value is one row', async () => {
    const db = await open();
    await db.run('view n = 7; view r = (a: 1, b: null); view xs = [2, 1]');
    const rows = (name) => Array.from(arrow.tableFromIPC(db.view(name).toArrow()), (row) => row.toJSON());
    expect(['n', 'r', 'xs'].map(rows)).toEqual([[{ value: 7n }], [{ a: 1n, b: null }], [{ value: 2n }, { value: 1n }]]);
  });

  test('upserts and deletes, over many rows', async () => {
    const { db, table } = await warehouse('id: Int key, x: Int, note: String?');
    const id = Int32Array.from({ length: 9000 }, (_, i) => i);
    table.insert(flechette.tableFromArrays({ id, x: id }, { maxBatchRows: 5000 }));
    table.upsert(arrow.tableFromArrays({ id: [1, 9000], x: [0, 5] }));
    table.delete(arrow.tableFromArrays({ id: [2], x: [77] }));
    table.insert(new arrow.Table());
    expect(await db.run('count t; sum t.x')).toEqual([9000, (8999 * 9000) / 2 - 1 + 5 - 2]);
  });

  test('a mismatch names its place and changes nothing', async () => {
    const { table, view } = await warehouse('id: Int key, d: Decimal(1)?, day: Date?, at: Timestamp?, f: Float?');
    const id = stored(new arrow.Int8(), [1, 2]);
    const messages = [];
    for (const columns of [
      { id: stored(new arrow.Int8(), [1, null]) },
      { id: stored(new arrow.Int8(), [1, 1]) },
      { id: built(new arrow.Utf8())(['1']) },
      { id: built(new arrow.Float64())([1, 1.5]) },
      { id, d: stored(new arrow.Decimal(2, 9), [10, 15]) },
      { id, d: stored(new arrow.TimestampSecond(), [null, 1]) },
      { id, day: stored(new arrow.DateMillisecond(), [0, 1]) },
      { id, day: stored(new arrow.DateDay(), [0, 3_000_000], 32) },
      { id, at: stored(new arrow.TimestampNanosecond(), [1000, 1001]) },
      { id, f: built(new arrow.Float64())([1, Number.NaN]) },
      { id, f: stored(new arrow.Int64(), [2n ** 60n, 2n ** 53n + 1n]) },
      { id, other: id },
      { d: id },
    ]) {
      messages.push((await refusal(() => table.insert(new arrow.Table(columns)))).split('\n')[0]);
    }
    expect(messages).toMatchInlineSnapshot(`
      [
        "<library>:1:1: error: at index 1: id: expected Int, got null",
        "<library>:1:1: error: at index 1: t would have two rows with the key (id: 1)",
        "<library>:1:1: error: at index 0: id: expected Int, got '1'",
        "<library>:1:1: error: at index 1: id: expected Int, got 1.5",
        "<library>:1:1: error: at index 1: d: expected Decimal(1)?, got 0.15",
        "<library>:1:1: error: at index 1: d: expected Decimal(1)?, got an Arrow Timestamp",
        "<library>:1:1: error: at index 1: day: expected Date?, got timestamp '1970-01-01T00:00:00.001000'",
        "<library>:1:1: error: at index 1: day: expected Date?, got a time outside the years 1 to 9999",
        "<library>:1:1: error: at index 1: at: expected Timestamp?, got a time with nanoseconds",
        "<library>:1:1: error: at index 1: f: expected Float?, got NaN",
        "<library>:1:1: error: at index 1: f: expected Float?, got 9007199254740993",
        "<library>:1:1: error: there is no column other",
        "<library>:1:1: error: the column id is missing",
      ]
    `);
    expect(view.value()).toEqual([]);
  });

  test.each(['stream', 'file'])('a damaged %s is refused', async (format) => {
    const { db, table } = await warehouse('n: Int, s: String');
    const bytes = arrow.tableToIPC(arrow.tableFromArrays({ n: Int32Array.of(1, 2), s: ['a', 'b'] }), format);
    for (const end of [0, 3, 30, bytes.length - 20, bytes.length - 2]) {
      expect(await refusal(() => table.insert(bytes.subarray(0, end)))).toContain('the Arrow data is damaged');
    }
    expect(await refusal(() => table.insert(Buffer.from('n,s\n1,a\n2,b\n')))).toContain('does not begin as an IPC');
    let accepted = 0;
    for (let at = 0; at < bytes.length; at++) {
      try {
        table.insert(bytes.with(at, bytes[at] ^ 0x7f));
        accepted++;
      } catch (error) {
        if (!(error instanceof IqlError)) throw error;
      }
    }
    expect(accepted).toBeLessThan(bytes.length);
    expect(await db.run('count t')).toEqual([2 * accepted]);
  });
});
