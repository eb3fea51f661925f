import { expect, test } from 'vitest';
import { INT, list, nullable, record, STRING } from '../../../src/core/typed/type.ts';
import { JsonRows } from '../../../src/io/readers/json/rows.ts';
import { jsonText } from '../../../src/io/readers/nested/datum.ts';
import { MAX_ROW_BYTES } from '../../../src/io/readers/text-stream.ts';
import { load, notesOf, refusal } from './folder.ts';

const from = 't.json';
const ids = async (files, settings) => (await load(files, { from, ...settings })).rows.map(([id]) => id);

test.each([
  ['one object', '{\n "id": 1\n}', undefined, [1]],
  ['objects in turn', '{\n "id": 1\n}\n{"id": 2}{"id": 3}', undefined, [1, 2, 3]],
  ['arrays in turn', '[{"id": 1}][][{"id": 2}]', undefined, [1, 2]],
  ['an array of arrays', '[[{"id": 1}], [{"id": 2}]]', undefined, [1, 2]],
  [
    'an answer',
    '{"meta": {"items": [{"id": 9}]}, "data": {"n": 2, "items": [{"id": 1}]}, "next": null}',
    'data.items',
    [1],
  ],
  ['pages in turn', '{"items": [{"id": 1}]}\n{"items": [{"id": 2}]}\n{"items": null}\n{}', 'items', [1, 2]],
  ['an array of pages', '[{"items": [{"id": 1}]}, {"items": [{"id": 2}]}]', 'items', [1, 2]],
  ['arrays on the way', '{"edges": [{"node": {"id": 1}}, {"node": {"id": 2}}]}', 'edges.node', [1, 2]],
  ['a key with a dot', '{"odata.count": 1, "odata.value": [{"id": 1}]}', 'odata.value', [1]],
  ['any key', '{"by id": {"a": {"id": 1}, "b": null, "c": [{"id": 2}]}}', 'by id.*', [1, 2]],
  ['a position', '[{"page": 1}, [{"id": 1}, {"id": 2}]]', '1', [1, 2]],
])('finds the rows of %s', async (_, text, rows, expected) => {
  expect(await ids(text, { rows })).toEqual(expected);
});

test('answers that lack the path are counted, and empty ones are not', async () => {
  const pages = [
    '{"data": {"items": [{"id": 1}]}}',
    '{"data": {}}',
    '{"data": {"items": null}}',
    '{"error": "busy"}',
    '{"data": null}',
  ];
  const options = { from: 't.jsonl', rows: 'data.items' };
  expect(await notesOf(pages.slice(0, 3).join('\n'), options)).toEqual([]);
  expect(await notesOf(pages.join('\n'), options)).toEqual([
    "t.jsonl:4: there is no 'data.items' here; took no rows from 2 such values",
  ]);
});

test('an empty page has no rows', async () => {
  expect(await ids('{"items": []}', { rows: 'items', columns: { id: INT } })).toEqual([]);
});

test.each([
  ['a wrong path', `{"data": {"it's": [{"id": 1, "tags": [{"id": 5}]}, {"id": 2}]}}`, { rows: 'data.items' }],
  ['a description before the rows', '[{"page": 1},\n[{"id": 1}, {"id": 2}]]', {}],
  ['fields declared for the rows', '{"links": [{"to": 1}], "data": [{"id": 1}, {"id": 2}]}', { columns: { id: INT } }],
  ['fields that may all be null', '{"data": [{"id": 1}, {"id": 2}]}', { columns: { id: nullable(INT) } }],
  ['rows under their ids', '{"a": {"id": 1}, "b": {"id": 2}}', { columns: { id: nullable(INT) } }],
  ['rows below their ids', '{"all": {"a": {"it": {"id": 1}}, "b": {"it": {"id": 2}}}}', { columns: { id: INT } }],
  ['a path that stops short', '{"a": {"b": [{"id": 1}, {"id": 2}]}}', { rows: 'a', columns: { id: INT } }],
])('the hint for %s leads to the rows', async (_, text, settings) => {
  const message = await refusal(text, { from, ...settings });
  expect(message).toMatchSnapshot();
  const rows = /`rows: '(.*?)'`/.exec(message)[1].replaceAll("''", "'");
  expect(await ids(text, { ...settings, rows })).toEqual([1, 2]);
});

test('an object is the row if it has as many of the declared fields as those inside it, or the hint is followed', async () => {
  const text = '{"id": 7, "lines": [{"id": 1, "rebate": 2}]}';
  expect(await ids(text, { columns: { id: INT, note: nullable(INT) } })).toEqual([7]);
  const columns = { id: INT, rebate: nullable(INT) };
  expect(await refusal(text, { from, columns })).toContain("`format: 'jsonl'`");
  expect(await ids(text, { columns, format: 'jsonl' })).toEqual([7]);
});

test('the rows at a path do not depend on where chunks end', () => {
  const bytes = Buffer.from('{"n":12.5e3,"x":[true,{"a":"]"}],\r\n"a":[{"b":1},\n{"b":2}],"z":-10}\n{"a":{"b":3}}');
  for (let cut = 0; cut <= bytes.length; cut++) {
    const rows = [];
    const reader = new JsonRows('t', 'a', (row, line) => rows.push(`${line} ${jsonText(row)}`));
    reader.push(bytes.subarray(0, cut));
    reader.push(bytes.subarray(cut));
    reader.end();
    expect(rows).toEqual(['2 {"b":1}', '3 {"b":2}', '4 {"b":3}']);
  }
});

test('an object that is too long for a row names its array, which is then streamed', () => {
  const read = (path) => {
    const rows = new JsonRows('t', path, () => {});
    const row = Buffer.from(`{"a": "${'x'.repeat(2 ** 19)}"},`);
    rows.push(Buffer.from('{"data": ['));
    for (let bytes = 0; bytes < MAX_ROW_BYTES; bytes += row.length) rows.push(row);
    rows.push(Buffer.from('{}]}'));
    rows.end();
    return rows.count;
  };
  expect(() => read('')).toThrow(expect.objectContaining({ hint: expect.stringContaining("`rows: 'data'`") }));
  expect(read('data')).toBe(129);
});

const ID = { n: INT, id: nullable(STRING) };
const secondColumn = async (files, settings) => (await load(files, { from, ...settings })).rows.map((row) => row[1]);

test.each([
  ['{"n": 1, "_id": "a", "id": "b"} {"n": 2, "_id": "c"}', ['b', null]],
  ['{"n": 0} {"n": 1, "_id": "a"} {"n": 2, "_id": "c", "id": null}', [null, null, null]],
  ['{"n": 1, "_id": "a"} {"n": 2, "\\u0069d": "b"}', [null, 'b']],
  ['{"n": 0} {"n": 1, "_id": "a"} {"n": 2, "ID": "c"}', [null, 'a', 'c']],
  ['{"n": 0} {"n": 1, "_id": "id", "inner": {"id": "x"}}', [null, 'id']],
])('a nearly equal name is taken only if no row has the exact one: %s', async (text, expected) => {
  expect(await secondColumn(text, { columns: ID })).toEqual(expected);
});

test('a twin is a field of its own in inference, in a nested record and in the other files of a glob', async () => {
  expect(await load('{"n": 1, "_id": "a"} {"n": 2, "id": "b"}', { from, columns: ID, rest: true })).toEqual({
    columns: 'n: Int, id: String?, _id: String?',
    rows: [
      [1, null, 'a'],
      [2, 'b', null],
    ],
  });
  const columns = { n: INT, docs: list(record(['id'], [nullable(STRING)])) };
  expect(await secondColumn('{"n": 1, "Docs": [{"_id": "a"}, {"id": "b"}]}', { columns })).toEqual([[[null], ['b']]]);
  const files = { 'a.json': '{"n": 1, "_id": "a"}', 'b.json': '{"n": 2, "_id": "c", "id": "b"}' };
  expect(await secondColumn(files, { from: '*.json', columns: ID })).toEqual([null, 'b']);
});
