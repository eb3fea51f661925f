import { readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { unpack } from '../../../src/warehouse/storage/blob.ts';
import { builtCommand, execute } from '../../support/command.ts';
import { writeFiles } from '../../support/folder.ts';
import { FILE, fingerprint, SHOP, site, sql } from './support.ts';

const CHANGE = "insert into orders {3, 'ann', 5}; view n = count orders; export spend to 'spend.csv';";

test('a dry run makes no warehouse, and leaves an existing one as it was', () => {
  const { folder, run } = site();
  expect(run(`${SHOP} ${CHANGE} n;`, '--dry-run')).toBe('3');
  expect(fingerprint(folder)).toEqual([]);
  run(SHOP);
  const before = fingerprint(folder);
  expect(run(`${CHANGE} n;`, '--dry-run')).toBe('3');
  expect(fingerprint(folder)).toEqual(before);
});

test('a failed run, a query, a check and a dump leave the file as it was', () => {
  const { folder, run, attempt, iql } = site({ 'change.iql': CHANGE, 'wrong.iql': 'orders.price;' });
  run(SHOP);
  const before = fingerprint(folder);
  expect(attempt(`${CHANGE} assert n = 0;`).status).toBe(1);
  expect(run('count spend')).toBe('2');
  expect(iql('check', 'change.iql').status).toBe(0);
  expect(iql('check', 'wrong.iql').status).toBe(1);
  expect(iql('dump').status).toBe(0);
  expect(fingerprint(folder)).toEqual(before);
});

test('a failed first run, a check and a dump make no warehouse', () => {
  const { folder, attempt, iql } = site({ 'shop.iql': SHOP });
  const before = fingerprint(folder);
  expect(attempt(`${SHOP} assert false;`).status).toBe(1);
  iql('check', 'shop.iql');
  expect(iql('dump')).toMatchObject({ status: 1, stderr: expect.stringContaining(FILE) });
  expect(fingerprint(folder)).toEqual(before);
});

test('an export appears only if the run commits, and an export that cannot be written commits nothing', () => {
  const { folder, run, attempt } = site({ 'spend.csv': 'old', 'taken.csv/file': '' });
  const exported = () => readFileSync(path.join(folder, 'spend.csv'), 'utf8');
  run(`${SHOP} table notes (order_id: Int references orders);`);
  expect(attempt(`${CHANGE} insert into notes 99;`).status).toBe(1);
  expect(attempt(`${CHANGE} export spend to 'taken.csv';`).status).toBe(1);
  expect([exported(), run('count orders')]).toEqual(['old', '2']);
  run(CHANGE);
  expect(exported()).toContain('ann,15');
});

test('a run commits once, and leaves no log', () => {
  const { file, run } = site();
  const commits = () => unpack('commits', sql(file, "select data from head where part = 'commits'")).value;
  run(SHOP);
  run("insert into orders {3, 'cy', 5};");
  expect(commits()).toEqual([2, 2, [], expect.any(Number), expect.arrayContaining([null])]);
});

test('the interpreter and the engine take turns on one file', () => {
  const { run } = site();
  run(SHOP, '--interpret');
  expect(run("insert into orders {3, 'ann', 1}; spend;")).toBe('[["ann",11],["bob",20]]');
  expect(run("insert into orders {4, 'ann', 1}; spend;", '--interpret')).toBe('[["ann",12],["bob",20]]');
  expect(run('spend; view n = count orders; verify;')).toBe('[["ann",12],["bob",20]]');
  run('delete from orders o where o.id = 2; view spend = gc max [{o.who, o.amount} | o <- orders];', '--interpret');
  expect(run('spend; n; verify;')).toBe('[["ann",10]]\n3');
});

test('each entry of the REPL is stored, and an open block is not', () => {
  const { folder, run } = site();
  const input = `${SHOP}\nassert false;\nbegin;\ndelete from orders;\n`;
  execute(folder, [process.execPath, builtCommand, 'repl', '--db', FILE], { input });
  expect(run('spend')).toBe('[["ann",10],["bob",20]]');
});

test('a dump rebuilds the same declarations', () => {
  const data = { 'data/rates.csv': 'code;rate\nx;1,5\n' };
  const original = site(data);
  writeFiles(original.folder, { 'model/rates.iql': "table rates from '../data/rates.csv' with (decimal: ',');" });
  original.run(
    `
    include 'model/rates.iql';
    table people (id: Int key, name: String?);
    table pets (owner: Int references people, tags: [String]);
    let factor = 2; let scale x = x * factor;
    view top = 0;
    view doubled = [scale p.id | p <- people]; // with the first factor
    let factor = 3;
    view tripled = [p.id * factor * given | p <- people];
    let gone = 100; view plus = [d + gone | d <- doubled];
    let gone = 0; drop gone;
    table dropped (id: Int); drop dropped;`,
    '--set',
    'given=1',
  );
  original.run('view top = {max plus, max tripled, sum rates.rate}; let factor = 4;');
  const dump = original.iql('dump').stdout;

  const copy = site({ ...data, 'dump.iql': dump });
  expect(copy.iql('run', 'dump.iql')).toMatchObject({ status: 0, stdout: '' });
  expect(copy.iql('dump').stdout).toBe(dump);
  for (const { run, attempt } of [original, copy]) {
    expect(run("insert into people {5, 'e'}; {top, factor, scale 1, system.tables.name}; verify;")).toBe(
      '[[110,15,1.5],4,2,["people","pets","rates"]]',
    );
    expect(attempt('insert into pets {6, []};').status).toBe(1);
    expect(attempt('gone').status).toBe(1);
  }
});
