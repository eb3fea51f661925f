// Where a result is the best that there is, and may still not be what was meant, the run says so.
import { expect, test } from 'vitest';
import { readScript } from '../../src/warehouse/script-files.ts';
import { Warehouse } from '../../src/warehouse/warehouse.ts';
import { iql } from '../support/command.ts';
import { folderWith, writeFiles } from '../support/folder.ts';

/** Each call writes some files, runs a text or a folder on one warehouse, and gives what was said beside the results. */
function session(options = {}) {
  const folder = folderWith();
  const lines = [];
  const report = (line) => lines.push(line);
  const warehouse = new Warehouse({ ...options, notify: report });
  return async (text, files = {}) => {
    writeFiles(folder, files);
    const script = text.endsWith(';')
      ? { name: 's.iql', text, folder, identity: null }
      : readScript(`${folder}/${text}`);
    await warehouse.run([script], { report, print: (output) => void lines.push(...(output.lines ?? [])) });
    return lines.splice(0).join('\n');
  };
}

test.each([
  ['t.csv', 'id\n1\n', 'ID,tax\n1,2\n'],
  ['t.jsonl', '{"id":1}\n', '{"id":1,"tax":2}\n'],
])('a column that %s gains is noted once, if the others were inferred', async (name, before, after) => {
  const run = session();
  await run(`table t from '${name}'; table chosen (id: Int) from '${name}';`, { [name]: before });
  const said = await run('refresh;', { [name]: after });
  expect(said.match(/left out until.*/g)).toEqual(["left out until t is declared again: 'tax'"]);
  expect(await run('refresh;', { [name]: after.replace('2', '33') })).not.toContain('left out');
});

test('a file that differs from its folder is noted', async () => {
  const run = session();
  expect(await run("table t from 'd/*/*.csv';", { 'd/year=2024/a.csv': 'year,n\n2024,1\n' })).toBe('');
  const said = await run('refresh;', { 'd/year=2025/a.csv': 'year,n\n2023,1\n2023,2\n' });
  expect(said.match(/year=2025.a.csv and its folder differ in the column 'year'/g)).toHaveLength(1);
});

test('a tag that has gone is noted, and so is a DTD that may fill in attributes', async () => {
  const run = session();
  const declared = (name, text) =>
    run(`table ${name} from '${name}.xml' with (table: 'i');`, { [`${name}.xml`]: text });
  const doctype = '<!DOCTYPE r SYSTEM "r.dtd">';
  expect(await declared('a', `${doctype}<r><i n="1"/><i/></r>`)).toContain('a.xml names a DTD');
  expect(await declared('b', `${doctype}<r><i n="1"/><i n="2"/></r>`)).toBe('');
  expect(await declared('c', '<r><i n="1"/><i/></r>')).toBe('');
  expect(await run('refresh;', { 'c.xml': '<r><item n="1"/></r>' })).toContain("c.xml has no element 'i'");
});

test('a history whose time is ahead of the clock says so once', async () => {
  let now = Date.UTC(2090, 0);
  const run = session({ now: () => 1000 * now });
  expect(await run('table t (n: Int); history h of t; insert into t 1;')).toBe('');
  now = Date.UTC(2030, 0);
  expect(await run('insert into t 2;')).toContain('the history h already reaches 2090-01-01');
  expect(await run('insert into t 3;')).toBe('');
});

test('a project under a new name is told of what the former name leaves behind', async () => {
  const run = session();
  const project = (name, text) => run('p', { 'p/iql.json': JSON.stringify({ name }), 'p/a.iql': text });
  await project('old', 'view a = 1; view b = 2;');
  expect(await project('unrelated', 'view c = 1;')).toBe('');
  expect(await project('new', 'view a = 1;')).toMatch(/^the project `old` .* goes stale: `b`$/);
});

test('compiling a test to SQL says that nothing reports it', () => {
  const files = { 's.iql': 'table t (n: Int); test positive = [r | r <- t; r.n < 0];' };
  const { stderr } = iql(['compile', 's.iql', '--target', 'duckdb', '-o', 'out'], { files });
  expect(stderr).toContain('the test positive becomes a view');
});
