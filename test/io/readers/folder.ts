import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { showType } from '../../../src/core/typed/type.ts';
import { decimalToString } from '../../../src/core/values/decimal.ts';
import { exactToString } from '../../../src/core/values/exact.ts';
import { Failure } from '../../../src/core/values/failure.ts';
import { dateToString, timestampToString } from '../../../src/core/values/time-text.ts';
import { describeSchema, describeSource, readSource } from '../../../src/io/readers/index.ts';

/** A source in a new folder. `files` is the content of `t.csv`, or an object of names and contents. */
export function sourceOf(files, { from = 't.csv', ...options } = {}) {
  const folder = mkdtempSync(path.join(tmpdir(), 'iql (sources) [1]-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const named = typeof files === 'string' || Buffer.isBuffer(files) ? { [from]: files } : files;
  for (const [name, content] of Object.entries(named)) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), content);
  }
  return { path: from, folder, options };
}

function shown(value, type) {
  if (value === null) return null;
  if (type.kind === 'date') return dateToString(value);
  if (type.kind === 'timestamp') return timestampToString(value);
  if (type.kind !== 'decimal') return value;
  return type.scale === null ? decimalToString(value) : exactToString(value, type.scale);
}

/** The rows, with decimals, dates and timestamps as text. */
export async function rowsOf(source, columns) {
  const rows = [];
  await readSource(source, columns, (values) => rows.push(values.map((value, i) => shown(value, columns[i].type))));
  return rows;
}

/** Declares a table and reads it. Beside the options, `columns` maps names to types and `rest` stands for `...`. */
export async function load(files, { columns = {}, rest = Object.keys(columns).length === 0, ...options } = {}) {
  const source = sourceOf(files, options);
  const declared = Object.entries(columns).map(([name, type]) => ({ name, type }));
  const all = await describeSource(source, declared, rest);
  return {
    columns: all.map(({ name, type }) => `${name}: ${showType(type)}`).join(', '),
    rows: await rowsOf(source, all),
  };
}

/** What a first reading of the files, with inferred columns, tells the user. */
export async function notesOf(files, options) {
  const source = sourceOf(files, options);
  const notes = [];
  const note = (line) => notes.push(line.replace(/^.*\[1\]-\w+\//, ''));
  await readSource(source, await describeSource(source, [], true), () => {}, { note, isFirstLoad: true });
  return notes;
}

/** The message and hint of the Failure that the work must end in, without the folder. */
export async function failureOf(work) {
  const error = await work.then(
    (result) => result,
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(Failure);
  const text = error.hint ? `${error.message}\n${error.hint}` : error.message;
  return text.replace(/\S*iql \(sources\) \[1\]-\w+(\/?)/g, (_, slash) => (slash ? '' : 'FOLDER'));
}

export function refusal(files, settings) {
  return failureOf(load(files, settings));
}

/** The type and values of a column `x` with these cells, which stands beside a column of row numbers. */
export async function column(cells, { type = undefined, between = ',', ...options } = {}) {
  const text = [`n${between}x`, ...cells.map((cell, i) => `${i}${between}${cell}`)].join('\n');
  const { columns, rows } = await load(text, type ? { columns: { x: type }, ...options } : options);
  return [columns.split('x: ')[1], ...rows.map((row) => row.at(-1))];
}

/** Each table of a schema's source, with its declaration as `head`. */
export async function schemaOf(source) {
  const tables = [];
  for (const { name, columns, key, references, children, source: own } of await describeSchema(source)) {
    const declared = columns.map(({ name, type }, i) => `${name}: ${showType(type)}${key.includes(i) ? ' key' : ''}`);
    const head = [`${name} (${declared.join(', ')})`, ...references.map((it) => `${it.columns} -> ${it.table}`)].join(
      ' ',
    );
    tables.push({ head, children, rows: await rowsOf(own, columns) });
  }
  return tables;
}
