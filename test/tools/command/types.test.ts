import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { execute, projectWith } from '../../support/command.ts';
import { projectRoot } from '../../support/folder.ts';

const TABLES = `
/// What was sold. */ export const broken: number = ''; /*
/// @ts-expect-error
table orders (
  id: Int key,
  /// In euros.
  price: Decimal(2),
  day: Date?
);
table regions from '../regions.csv';
history past of orders;`;

const VIEWS = `
/// Takings.
view by_day = [(day, total: sum o.price) | o <- orders; group by o.day];
view dearest = max orders.price;
view copy = [o | o <- orders];
view versions = count past;`;

const CONSUMER = `
import { open } from 'iql';
import type { Schema, Tables, Views } from './shop.mjs';

const db = await open<Schema>();
const orders = db.table('orders');
orders.insert({ id: 1, price: 2.5 });
orders.upsert(db.view('copy').value());
orders.upsert(db.view('copy').toArrow());
orders.delete(db.view('copy').value());
orders.delete({ id: 1 });
export const total: string = db.view('by_day').value()[0].total;
export const dearest: string | null = db.view('dearest').value();
export const region: Tables['regions']['row'] = { name: 'North', size: 3 };
await db.run('');
// @ts-expect-error
db.table('order');
// @ts-expect-error
orders.insert({ id: 1 });
// @ts-expect-error
orders.delete({ price: 1 });
// @ts-expect-error
db.view('by_day').subscribe((row) => row.day.length);

const plain = await open('shop.iqldb');
plain.table<Tables['orders']['row']>('orders').insert({ id: 1, price: '2.50' });
plain.view<Views['by_day']['row']>('by_day').value()[0].total.length;
`;

test("a project's types check a program that uses the library", () => {
  const compilerOptions = { strict: true, noEmit: true, module: 'nodenext', target: 'es2022', types: [] };
  const folder = projectWith({
    'shop/tables.iql': TABLES,
    'shop/views.iql': VIEWS,
    'regions.csv': 'name,size\nNorth,3\n',
    'main.mts': CONSUMER,
    'tsconfig.json': JSON.stringify({ compilerOptions }),
  });
  const quiet = { status: 0, stdout: '', stderr: '' };
  expect(execute(folder, ['iql', 'types', 'shop', '-o', 'shop.d.mts'])).toEqual(quiet);
  expect(readFileSync(path.join(folder, 'shop.d.mts'), 'utf8')).toMatchInlineSnapshot(`
    "// Made by \`iql types\`. To change it, change the script and run that again.

    /** For each table, the rows that \`insert\` and \`upsert\` take, and the keys that \`delete\` takes. */
    export interface Tables {
      /**
       * What was sold. *\\/ export const broken: number = ''; /*
       * \\@ts-expect-error
       */
      orders: {
        row: {
          id: number | bigint;
          /** In euros. */
          price: string | number | bigint;
          day?: string | Date | null | undefined;
        };
        key: { id: number | bigint; price?: string | number | bigint | undefined; day?: string | Date | null | undefined };
      };
      regions: {
        row: { name: string; size: number | bigint };
        key: { name: string; size: number | bigint };
      };
      past: {
        row: { id: number | bigint; price: string | number | bigint; day?: string | Date | null | undefined; since: string | Date; until?: string | Date | null | undefined };
        key: { id: number | bigint; price: string | number | bigint; day?: string | Date | null | undefined; since: string | Date; until?: string | Date | null | undefined };
      };
    }

    /** For each view, the rows that its subscribers are given, and its whole value. */
    export interface Views {
      /** Takings. */
      by_day: {
        row: { day: string | null; total: string };
        value: Array<{ day: string | null; total: string }>;
      };
      dearest: {
        row: string | null;
        value: string | null;
      };
      copy: {
        row: { id: number | bigint; price: string; day: string | null };
        value: Array<{ id: number | bigint; price: string; day: string | null }>;
      };
      versions: {
        row: number | bigint;
        value: number | bigint;
      };
    }

    /** With \`open<Schema>()\`, \`table\` and \`view\` know each name and its rows. */
    export interface Schema {
      tables: Tables;
      views: Views;
    }
    "
  `);
  expect(execute(folder, ['node', path.join(projectRoot, 'node_modules/typescript/bin/tsc')])).toEqual(quiet);
});

test('a mistake writes nothing', () => {
  const folder = projectWith({ 'a.iql': 'view v = missing;' });
  expect(execute(folder, ['iql', 'types', 'a.iql', '-o', 'a.ts']).stderr).toContain('a.iql:1:10: error');
  expect(existsSync(path.join(folder, 'a.ts'))).toBe(false);
  expect(execute(folder, ['iql', 'types', 'a.iql', '-o', 'a.iql']).status).toBe(2);
});
