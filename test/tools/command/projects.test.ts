import { existsSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { builtCommand, execute, shell } from '../../support/command.ts';
import { folderWith } from '../../support/folder.ts';

test('`iql init` writes a project that is formatted, checks and runs, and does so only once', () => {
  const { stdout, stderr } = shell(
    'iql init p && iql fmt --check p && iql check p && iql run p -e revenue --format json; iql init p',
  );
  expect(stdout).toBe('[{"customer":"Ada","total":139.90},{"customer":"Bo","total":64.00}]\n');
  expect(stderr).toMatchSnapshot();
});

test('`iql init` gives each data file a table, whatever its name', () => {
  const names = ["it's'; drop x; '.csv", '2024 sales.csv', 'a[1].csv', 'count.csv', 'if.csv', 'x/if.tsv', '%.csv'];
  const others = { 'm.xml': '<a><b/></a>', 'bad.json': '{', 'package.json': '{}', 'notes.txt': '' };
  const folder = folderWith({ ...Object.fromEntries(names.map((name) => [name, 'a\n1\n'])), ...others });
  expect(execute(folder, [builtCommand, 'init']).stderr).toContain('left out bad.json');
  expect(readFileSync(path.join(folder, 'sources.iql'), 'utf8')).toMatchSnapshot();
  expect(execute(folder, [builtCommand, 'run', '.', '-e', 'count system.tables']).stdout).toBe('9\n');
});

test('the project names its warehouse, unless --db does', () => {
  const files = { 'p/iql.json': '{"name": "p", "db": "own.iqldb"}', 'p/a.iql': 'view v = 1;' };
  const folder = folderWith(files);
  const own = path.join(folder, 'p/own.iqldb');
  execute(folder, [builtCommand, 'run', 'p']);
  expect(execute(folder, [builtCommand, 'dump', '--db', own]).stdout).toContain('view v = 1;');
  rmSync(own);
  execute(folder, [builtCommand, 'run', 'p', '--db', 'other.iqldb']);
  expect([existsSync(own), existsSync(path.join(folder, 'other.iqldb'))]).toEqual([false, true]);
});

test('a file of a project that is run alone points to its folder', () => {
  const files = { 'p/iql.json': '{"name": "p"}', 'p/a.iql': 'view source = 1;', 'p/marts/b.iql': 'view v = source;' };
  const { stderr } = execute(folderWith(files), [builtCommand, 'run', 'p/marts/b.iql']);
  expect(stderr).toContain('this file is part of a project: give its folder, `p`, in place of the file');
});
