// What the scripts in `examples/` do beyond the part that the manual shows.
import { expect, test } from 'vitest';
import { execute, projectWith } from '../support/command.ts';
import { inProject } from './pages.ts';

const example = (name: string) => inProject('examples', name);

/** Runs commands in one new folder, and gives what each prints. */
function commands() {
  const folder = projectWith();
  return (...args: string[]) => {
    const { status, stdout, stderr } = execute(folder, ['iql', ...args]);
    expect(status, stderr).toBe(0);
    return stdout;
  };
}

test('the adaptation example reads only the rows that each edit concerns', () => {
  const printed = commands()('run', example('adaptation.iql'), '--format', 'json').trim().split('\n');
  const values = printed.map((line) => JSON.parse(line));
  const edits = values.flat().filter((it) => it.method);
  expect(edits.map(({ method, read }) => [method, ...read.map((it) => `${it.table} ${it.rows}`)])).toEqual([
    ['unchanged'],
    ['augment', 'makes 2', 'wants 4'],
    ['narrow', 'makes 1', 'wants 2'],
    ['widen', 'makes 1', 'wants 2'],
    ['project', 'leads 4'],
    ['unjoin', 'makes 4', 'wants 4'],
    ['join'],
  ]);
  expect(values.at(-1).map((it) => `${it.company} ${it.manager}`)).toEqual(['c1 Jim', 'c1 John', 'c3 Lang']);
});

test('the dump of the migration example keeps the older view on the former shape', () => {
  const iql = commands();
  const steps = 'contract table lockers; extend <<members,email>> : String';
  iql('run', '--db', 'club.iqldb', example('migration.iql'), '-e', steps);
  const dump = iql('dump', '--db', 'club.iqldb');
  expect(dump).toContain('table members (id: Int key, full_name: String, fee: Decimal(2)?, email: String?);');
  expect(dump).toContain('view roster = main_v1.members;');
  const read = "insert into members {1, 'Ines', 12.50, null}; roster";
  expect(iql('run', '-e', dump, '-e', read, '--format', 'csv')).toBe('id,name,fee_cents,locker\n1,Ines,1250,\n');
});

test("the university's union has null for a member without titles, and its summary follows a write", () => {
  const asked = `insert into Physics.optics {'p3', 98};
    {size University.marks, distinct University.marks.title, [c.total | c <- University.courses; c.course = 'optics']}`;
  const scripts = [example('university/sources.iql'), example('university/integration.iql')];
  const printed = commands()('run', ...scripts, '-e', asked, '--format', 'json');
  expect(JSON.parse(printed)).toEqual([12, [null, 'The Roman Republic', 'The Silk Roads'], [240]]);
});
