import { readFileSync } from 'node:fs';
import { parquetMetadata } from 'hyparquet';
import { ByteWriter, parquetWriteBuffer } from 'hyparquet-writer';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DATE, decimal, FLOAT, INT, list, nullable, STRING, TIMESTAMP } from '../../../src/core/typed/type.ts';
import { Failure } from '../../../src/core/values/failure.ts';
import { codecs } from '../../../src/io/readers/parquet/codecs.ts';
import { Sampler } from '../../../src/io/readers/sampler.ts';
import { load, refusal, sourceOf } from './folder.ts';
import { pagesOf } from './parquet-samples.ts';

const from = 't.parquet';
const fixture = (name) => readFileSync(new URL(`fixtures/${name}.parquet`, import.meta.url));

function fileOf(element, data) {
  const schema = [
    { name: 'root', num_children: 1 },
    { name: 'x', repetition_type: 'OPTIONAL', ...element },
  ];
  return Buffer.from(parquetWriteBuffer({ schema, columnData: [{ name: schema[1].name, data }], statistics: false }));
}

/** The file with other facts about its first column, and about that column's first chunk. */
function withFooter(file, element, chunk) {
  const metadata = parquetMetadata(file);
  Object.assign(metadata.schema[1], element);
  Object.assign(metadata.row_groups[0].columns[0].meta_data, chunk);
  const footer = new ByteWriter();
  writeMetadata(footer, metadata);
  return Buffer.concat([file.subarray(0, -8 - metadata.metadata_length), footer.getBytes(), Buffer.from('PAR1')]);
}

test.each(['snappy', 'gzip', 'zstd'])('reads what DuckDB writes with %s', async (codec) => {
  const expected = {
    'tiny: Int': [1, -1],
    'big: Int': [2n ** 63n - 1n, -(2n ** 63n)],
    'ubig: Int': [2n ** 64n - 1n, 0],
    'uint: Int': [2 ** 32 - 1, 0],
    'd4: Decimal(2)?': ['-0.05', null],
    'd18: Decimal(2)': ['1234567890123456.78', '0.00'],
    'd38: Decimal(10)': ['-1234567890123456789012345678.0123456789', '0.0000000000'],
    'f: Float': [0.5, 0],
    'b: Bool': [true, false],
    's: String': ['ø', ''],
    'day: Date': ['9999-12-31', '0001-01-01'],
    'ms: Timestamp': ['1969-12-31T23:59:59.999000', '1970-01-01T00:00:00'],
    'us: Timestamp': ['9999-12-31T23:59:59.999999', '0001-01-01T00:00:00'],
    'ns: Timestamp': ['2024-01-31T09:30:00.000001', '1969-12-31T23:59:59'],
    'clock: String': ['09:30:00.250', '00:00:00'],
    'id: String?': ['00112233-4455-6677-8899-aabbccddeeff', null],
    'lists: [[Int?]]': [[[1, null], []], []],
    'struct: (__proto__: Decimal(1), `a.b`: [String])?': [[15, ['x']], null],
    'pairs: [(key: String, value: Int)]': [[['k', 1]], []],
  };
  expect(await load(fixture(codec), { from })).toEqual({
    columns: Object.keys(expected).join(', '),
    rows: [0, 1].map((row) => Object.values(expected).map((values) => values[row])),
  });
});

test('declared columns are found loosely and take what fits', async () => {
  const columns = { D_4: nullable(decimal(3)), tiny: FLOAT, f: decimal(1), day: TIMESTAMP, ubig: STRING };
  const { rows } = await load(fixture('zstd'), { from, columns });
  expect(rows[0]).toEqual(['-0.050', 1, '0.5', '9999-12-31T00:00:00', '18446744073709551615']);
});

test('a String keeps nanoseconds, and columns that are left out do not matter', async () => {
  const { rows } = await load(fixture('odd'), { from, columns: { fine: STRING } });
  expect(rows[1]).toEqual(['1969-12-31T23:59:59.999999999']);
});

test('a Timestamp cuts nanoseconds', async () => {
  const { rows } = await load(fixture('odd'), { from, columns: { fine: TIMESTAMP } });
  expect(rows[1]).toEqual(['1969-12-31T23:59:59.999999']);
});

test('NaN and the infinities are null, though the schema and the statistics say that nothing is', async () => {
  const columnData = [{ name: 'x', type: 'DOUBLE', nullable: false, data: [1.5, NaN, Infinity, -Infinity] }];
  expect(await load(Buffer.from(parquetWriteBuffer({ columnData })), { from })).toEqual({
    columns: 'x: Float?',
    rows: [[1.5], [null], [null], [null]],
  });
});

test('reads decimals of varying length', async () => {
  const file = fileOf({ type: 'BYTE_ARRAY', converted_type: 'DECIMAL', precision: 30, scale: 2 }, [
    -129n,
    0n,
    10n ** 25n,
  ]);
  expect((await load(file, { from })).rows.flat()).toEqual(['-1.29', '0.00', '100000000000000000000000.00']);
});

test('reads INT96 timestamps', async () => {
  const stored = Buffer.alloc(12);
  stored.writeBigInt64LE(86_399_999_999_000n);
  stored.writeInt32LE(5_373_484, 8);
  // The writer has no INT96, which is laid out as twelve fixed bytes.
  const file = fileOf({ type: 'FIXED_LEN_BYTE_ARRAY', type_length: 12 }, [stored]);
  const changed = withFooter(file, { type: 'INT96' }, { type: 'INT96' });
  expect(await load(changed, { from })).toEqual({ columns: 'x: Timestamp', rows: [['9999-12-31T23:59:59.999999']] });
});

test('columns whose pages end at different rows stay in step, and each page is decompressed once', async () => {
  const rows = Array.from({ length: 500 }, (_, n) => [
    n,
    `k${n % 5}`,
    n % 3 ? 'x'.repeat(n % 40) : null,
    [n, -n - 1].slice(n % 3),
  ]);
  const schema = [
    { name: 'root', num_children: 4 },
    { name: 'n', type: 'INT32', repetition_type: 'REQUIRED' },
    { name: 'kind', type: 'BYTE_ARRAY', converted_type: 'UTF8', repetition_type: 'REQUIRED' },
    { name: 'note', type: 'BYTE_ARRAY', converted_type: 'UTF8', repetition_type: 'OPTIONAL' },
    { name: 'items', converted_type: 'LIST', repetition_type: 'REQUIRED', num_children: 1 },
    { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
    { name: 'element', type: 'INT32', repetition_type: 'REQUIRED' },
  ];
  const columns = { n: INT, kind: STRING, note: nullable(STRING), items: list(INT) };
  const columnData = Object.keys(columns).map((name, i) => ({ name, data: rows.map((row) => row[i]) }));
  const file = Buffer.from(parquetWriteBuffer({ schema, columnData, rowGroupSize: 180, pageSize: 200 }));
  const snappy = vi.spyOn(codecs, 'SNAPPY');
  onTestFinished(() => snappy.mockRestore());
  expect((await load(file, { from, columns })).rows).toEqual(rows);
  expect(pagesOf(file).length).toBeGreaterThan(24);
  expect(snappy).toHaveBeenCalledTimes(pagesOf(file).length);
});

const whole = fileOf({ type: 'INT32' }, [1]);

test('the files of a glob share the type that holds them all', async () => {
  const cents = fileOf({ type: 'INT32', converted_type: 'DECIMAL', precision: 9, scale: 2 }, [5n, null]);
  expect(await load({ 'a.parquet': whole, 'b.parquet': cents }, { from: '*' })).toEqual({
    columns: 'x: Decimal(2)?',
    rows: [['1.00'], ['0.05'], [null]],
  });
});

test.each([
  ['NaN where null is not allowed', fixture('odd'), { columns: { nan: list(FLOAT) } }],
  ['an endless date', fixture('odd'), { columns: { endless: DATE } }],
  ['bytes', fixture('odd'), { columns: { bytes: STRING } }],
  ['an interval', fixture('odd'), {}],
  ['a missing column', fixture('odd'), { columns: { spam: INT } }],
  ['rounding', fixture('gzip'), { columns: { d18: decimal(1) } }],
  ['a null', fixture('gzip'), { columns: { d4: decimal(2) } }],
  ['another kind of file', 'id,name\n1,Ada\n', {}],
  ['files of two types', { 'a.parquet': whole, 'b.parquet': fileOf({ type: 'DOUBLE' }, [1]) }, { from: '*' }],
  [
    'files of other columns',
    { 'a.parquet': whole, 'b.parquet': fileOf({ type: 'INT32', name: 'y' }, [1]) },
    { from: '*' },
  ],
])('refuses %s', async (_, files, settings) => {
  expect(await refusal(files, { from, ...settings })).toMatchSnapshot();
});

test.each(['checksums1', 'checksums2'])('%s: a changed value fails the checksum of its page', async (name) => {
  const rows = [
    [1000001, 'north'],
    [null, 'south'],
    [1000003, 'north'],
  ];
  expect((await load(fixture(name), { from })).rows).toEqual(rows);
  for (const [column, stored] of [
    ['n', Buffer.of(0x43, 0x42, 0x0f)],
    ['s', 'south'],
  ]) {
    const file = fixture(name);
    file[file.indexOf(stored)] ^= 1;
    expect(await refusal(file, { from })).toBe(
      `t.parquet: this is not a sound Parquet file (a page of column '${column}' fails its checksum)`,
    );
  }
});

test.each([
  ['a field is not described as it must be', { name: undefined }, {}],
  ['a field is not described as it must be', { logical_type: { type: 'DECIMAL' } }, {}],
  ['a column has no place in it', {}, { num_values: undefined, total_compressed_size: undefined }],
  ['a column has no place in it', {}, { data_page_offset: undefined, dictionary_page_offset: undefined }],
])('a damaged footer is refused: %s', async (reason, element, chunk) => {
  const message = await refusal(withFooter(whole, element, chunk), { from });
  expect(message).toBe(`t.parquet: this is not a sound Parquet file (${reason})`);
});

test('a damaged byte gives rows or a Failure', async () => {
  const sound = fixture('snappy');
  for (let at = 0; at < sound.length; at += 23) {
    const file = Buffer.from(sound);
    file[at] ^= 0x55;
    const outcome = await load(file, { from }).catch((error) => error);
    if (!outcome.rows) expect(outcome, `byte ${at}`).toBeInstanceOf(Failure);
  }
});

test('a sample reads only the footer', async () => {
  const file = Buffer.from(whole).fill(0xff, 4, 20);
  expect(await new Sampler().describe(sourceOf(file, { from }), [], true)).toEqual({
    columns: [{ name: 'x', type: nullable(INT), inferred: true }],
    isPartial: true,
  });
});

test.each(['LZ4', 'LZ4_RAW'])('%s takes the page of no bytes that a column of nulls has', (name) => {
  expect(codecs[name](Uint8Array.of(0), 0)).toHaveLength(0);
  expect([...codecs[name](Uint8Array.of(0x20, 7, 9), 2)]).toEqual([7, 9]);
});
