import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { renderDiagnostic } from '../../../src/core/diagnostics/render.ts';
import { postgresPrograms } from '../../support/cluster.mjs';
import { execute, projectWith } from '../../support/command.ts';
import { projectRoot } from '../../support/folder.ts';
import { withPostgres } from '../../support/postgres.ts';
import { compiled } from './mirror.ts';

const T = 'table t (id: Int key, s: String);\n';

test.each([
  ['a list operation', `${T}view v = join ',' (sort t.s);`, 'duckdb'],
  [
    'a recursion that is not linear',
    `${T}view v = expand (lambda n. [max [r.id | r <- t; r.id < n]]) [9];`,
    'postgres',
  ],
  ['a fold', `${T}let f xs = fold id (lambda x r. x + 10 * r) 0 xs;\nview v = f t.id;`, 'spark'],
  ['a nested column', 'table t (tags: [String]);', 'postgres'],
  ['a Decimal of no scale', 'table t (d: Decimal);', 'duckdb'],
  ['a column named weight', 'table t (Weight: Int);', 'duckdb'],
  ['a system name', 'table pg_class (a: Int);', 'postgres'],
  ['a Decimal from a Float', 'table t (f: Float); view v = [round 2 (toDecimal r.f) | r <- t];', 'duckdb'],
  ['a system column', 'table t (xmin: Float);', 'postgres'],
  ['names that differ in case', `${T}view T = t.id;`, 'duckdb'],
  ['fields that differ in case', `${T}view v = [(a: r.id, A: r.s) | r <- t];`, 'duckdb'],
  ['the name of a table of changes', `${T}view t_changes = t.id;`, 'postgres'],
  ['a name that iql keeps', 'table iql_t (id: Int);', 'postgres'],
  ['a long name', `table ${'t'.repeat(60)} (id: Int);`, 'postgres'],
  ['a name with a space', 'table `a b` (id: Int);', 'spark'],
  ['a large literal', `${T}view v = [r.id + ${2n ** 64n} | r <- t];`, 'postgres'],
])('%s is refused, with its place', async (_, script, target) => {
  const { diagnostics } = await compiled(script, target).catch((error) => error);
  expect(diagnostics.map((it) => renderDiagnostic(it, { colour: false })).join('\n')).toMatchSnapshot();
});

test('a refusal writes nothing', () => {
  const folder = projectWith({ 'a.iql': 'table t (d: Decimal);' });
  expect(execute(folder, ['iql', 'compile', 'a.iql', '--target', 'duckdb', '-o', 'out']).status).toBe(1);
  expect(existsSync(path.join(folder, 'out'))).toBe(false);
});

withPostgres('psql', (cluster) => {
  test("runs the manual's example", () => {
    const page = readFileSync(path.join(projectRoot, 'docs/sql.md'), 'utf8');
    const block = (opening: string) => page.split(`\`\`\`${opening}\n`)[1].split('```')[0];
    const folder = projectWith({ 'shop.iql': block('iql file=shop.iql') });
    execute(folder, ['iql', 'compile', 'shop.iql', '--target', 'postgres', '-o', 'out']);
    const psql = [path.join(postgresPrograms, 'psql'), '-XqAt', '-v', 'ON_ERROR_STOP=1', cluster.url()];
    expect(execute(folder, psql, { input: block('sql') })).toEqual({ status: 0, stdout: 'north|4.50\n', stderr: '' });
  });
});
