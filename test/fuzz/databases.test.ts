// The parsers of what databases send, and of the settings for reaching them. Nothing here connects.
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { decimal, FLOAT, INT, list, nullable, STRING, TIMESTAMP } from '../../src/core/typed/type.ts';
import { filedPassword, serviceValues } from '../../src/io/logs/postgres/connect/files.ts';
import { Problem } from '../../src/io/logs/postgres/connect/problem.ts';
import { parseUrl } from '../../src/io/logs/postgres/connect/url.ts';
import { readMessage } from '../../src/io/logs/postgres/pgoutput.ts';
import { cellReader } from '../../src/io/logs/postgres/types.ts';
import { parseAddress } from '../../src/targets/spark/address.ts';
import { fetchRows } from '../../src/targets/spark/fetch.ts';
import type { Random } from '../property/generator/random.ts';
import { folderWith } from '../support/folder.ts';
import { fuzz } from './fuzzing.ts';
import { fuzzParser, joined } from './parsers.ts';

const anyText = (random: Random) => joined(random, [...'a:@/?&=%#+*,{}"\\ é😀', 'NULL'], 4);

function fileWith(content: string | Buffer): string {
  const file = path.join(folderWith(), 'settings');
  writeFileSync(file, content, { mode: 0o600 });
  return file;
}

fuzzParser('PostgreSQL URLs', 500, {
  samples: ['postgresql://ann:secret@one:5432,[::1]:5433/shop?sslmode=require&application_name=a%20b', 'postgres://'],
  pieces: [...':@/?&=,[]%', '%2F', '%00', '%ff', 'ssl=true', 'password='],
  refusal: Problem,
  parse(bytes) {
    for (const value of Object.values(parseUrl(bytes.toString()))) expect(value).toBeTypeOf('string');
  },
});

fuzz(
  'a URL gives back any escaped user, password, database and option',
  200,
  (random) => random.several(4, 4, () => `x${anyText(random)}`),
  (texts) => {
    const [user, password, dbname, options] = texts.map(encodeURIComponent);
    const values = parseUrl(`postgres://${user}:${password}@host/${dbname}?options=${options}`);
    expect([values.user, values.password, values.dbname, values.options]).toEqual(texts);
  },
);

fuzzParser('service files', 60, {
  samples: ['# Mine\n[other]\nhost=a\n\n[shop]\r\nhost=b\nport=5432\n'],
  pieces: [...'[]=#\n', '[shop]', 'service=shop', 'ldap', 'user'],
  refusal: Problem,
  parse(bytes) {
    const file = fileWith(bytes);
    serviceValues('shop', { env: { PGSERVICEFILE: file, PGSYSCONFDIR: path.dirname(file) } });
  },
});

fuzzParser('password files', 60, {
  samples: ['# Mine\r\nother:*:*:*:no\nhost:5432:*:a\\:n:se\\\\cret\n'],
  pieces: [...':*#\\\r\n', '\\:'],
  refusal: Problem,
  parse: (bytes) => filedPassword(fileWith(bytes), ['host', '5432', 'shop', 'a:n']),
});

fuzz(
  'a password file gives back any escaped password',
  60,
  (random) => random.several(5, 5, () => `x${anyText(random)}`),
  (fields) => {
    const line = fields.map((field) => field.replace(/[:\\]/g, '\\$&')).join(':');
    expect(filedPassword(fileWith(`${line}\n`), fields.slice(0, 4))).toBe(fields[4]);
  },
);

test('a password file with a long run of carriage returns takes linear time', () => {
  expect(filedPassword(fileWith(`#${'\r'.repeat(2_000_000)}!\n*:*:*:*:word\r\r\n`), [...'abcd'])).toBe('word');
});

const readerOf = (type) => cellReader({ table: { columns: [{ type }] }, attributes: [{ base: 'text' }] }, 0);
const READERS = [INT, decimal(2), decimal(null), FLOAT, TIMESTAMP, STRING]
  .flatMap((it) => [it, list(it)])
  .map(readerOf);

fuzzParser("PostgreSQL's values", 500, {
  samples: ['-12.50', '1e-07', '2024-01-31 09:30:00.5+00', '{1,NULL,NaN}', '{"a \\"b\\"",c}', '[0:1]={1,2}'],
  pieces: [...'{},"\\.-e0', 'NULL', 'infinity', ' BC'],
  parse: (bytes) => READERS.map((read) => read(bytes.toString())),
});

fuzz(
  'an array of texts is read as PostgreSQL writes it',
  300,
  (random) => random.several(0, 4, () => (random.chance(0.2) ? null : anyText(random))),
  (texts) => {
    const quoted = (text) => (/^$|^NULL$|[{},"\\ ]/.test(text) ? `"${text.replace(/["\\]/g, '\\$&')}"` : text);
    const written = `{${texts.map((text) => (text === null ? 'NULL' : quoted(text)))}}`;
    expect(readerOf(list(nullable(STRING)))(written)).toEqual(texts);
  },
);

function numberBytes(number: number, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  bytes.writeUIntBE(number, 0, length);
  return bytes;
}

function tupleParts(mark: string, tuple) {
  const cell = (text) =>
    typeof text === 'string' ? ['t', numberBytes(Buffer.byteLength(text), 4), text] : text === null ? 'n' : 'u';
  return tuple ? [mark, numberBytes(tuple.length, 2), ...tuple.flatMap(cell)] : [];
}

fuzz(
  'a change of a row is read as pgoutput writes it',
  200,
  (random) => {
    const tuple = () => random.several(0, 4, () => random.pick([null, undefined, anyText(random), anyText(random)]));
    const kind = random.pick(['insert', 'update', 'delete']);
    const before = kind === 'delete' || (kind === 'update' && random.chance(0.5)) ? tuple() : null;
    const isWhole = before !== null && random.chance(0.5);
    return { kind, oid: random.pick([1, 2 ** 32 - 1]), before, isWhole, after: kind === 'delete' ? null : tuple() };
  },
  (message) => {
    const { kind, oid, before, isWhole, after } = message;
    const tuples = [...tupleParts(isWhole ? 'O' : 'K', before), ...tupleParts('N', after)];
    const parts = [kind[0].toUpperCase(), numberBytes(oid, 4), ...tuples];
    expect(readMessage(Buffer.concat(parts.map((part) => Buffer.from(part))))).toStrictEqual(message);
  },
);

fuzzParser('Spark addresses', 200, {
  samples: ['hive2://host:10000/shop', 'hive2://[::1]'],
  pieces: [...':/@;?#[]0', '65536'],
  parse: (bytes) => expect(parseAddress(bytes.toString()).port).toBeLessThan(65_536),
});

fuzz(
  "Spark's results keep every digit and letter",
  200,
  (random) => ({
    digits: BigInt(`${random.pick(['', '-'])}0${joined(random, [...'0019'], 30)}`),
    text: anyText(random),
  }),
  async ({ digits, text }) => {
    const connection = {
      rows: async () => [[`{"c0":${digits},"c1":${digits}E-9,"c2":[${JSON.stringify(text)},null]}`]],
    };
    const exact = Number.isSafeInteger(Number(digits)) ? Number(digits) : digits;
    const rows = await fetchRows(connection, 'select', [INT, decimal(9), list(nullable(STRING))]);
    expect(rows).toEqual([[exact, exact, [text, null]]]);
  },
);
