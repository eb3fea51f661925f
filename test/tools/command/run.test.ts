import { existsSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { iql, shell } from '../../support/command.ts';

const printed = (stdout: string) => ({ status: 0, stdout, stderr: '' });

describe('what is run', () => {
  test('files, standard input and texts are one run, the texts last', () => {
    const files = { 'a.iql': 'let a = 1; a', 'b.iql': 'let c = b + 1; c' };
    const args = ['run', '-e', 'c + 1', 'a.iql', '-', 'b.iql', '-e', 'c + 2'];
    expect(iql(args, { files, input: 'let b = a + 1; b' })).toEqual(printed('1\n2\n3\n4\n5\n'));
  });

  test('a text may be empty or start with a minus', () => {
    expect(iql(['run', '-e', '', '-e', '-1'])).toEqual(printed('-1\n'));
  });

  test('paths start from the file that names them, or for a text from the working directory', () => {
    const files = { 'sub/a.iql': "table a from 'n.csv'", 'sub/n.csv': 'n\n1\n', 'n.csv': 'n\n20\n' };
    const args = ['run', 'sub/a.iql', '-e', "table b from 'n.csv'; sum a.n + sum b.n"];
    expect(iql(args, { files })).toEqual(printed('21\n'));
  });

  test('globs and gzip, which are loaded on demand, work in the built command', () => {
    const files = { 'n/1.csv': 'n\n1\n', 'n/2.csv.gz': gzipSync('n\n20\n') };
    expect(iql(['run', '-e', "table t from 'n/*'; sum t.n"], { files })).toEqual(printed('21\n'));
  });

  test('--set binds expressions in order, splitting at the first =', () => {
    const args = ['run', '--set', 'a=1+1', '--set', 'b=a = 2', '--set', "__proto__='x=y'", '-e', '{a, b, __proto__}'];
    expect(iql(args)).toEqual(printed("{2, true, 'x=y'}\n"));
  });

  test('--interpret gives the same values', () => {
    const script = 'table t (n: Int); view v = sum t.n; insert into t [1, 2]; v';
    expect(iql(['run', '--interpret', '-e', script])).toEqual(printed('3\n'));
  });

  test('--dry-run prints values as usual, and the changes on standard error', () => {
    const { stderr, ...rest } = iql(['run', '--dry-run', '-e', 'table t (n: Int); insert into t [1, 2]; count t']);
    expect(rest).toEqual({ status: 0, stdout: '2\n' });
    expect(stderr).toMatchSnapshot();
    expect(iql(['run', '--dry-run', '-e', '1']).stderr).toBe('Dry run: nothing would change.\n');
  });

  test('the text of explain is one JSON string', () => {
    const script = 'table t (n: Int); view v = sum t.n; explain v';
    const { stdout } = iql(['run', '--format', 'json', '-e', script]);
    expect(`${JSON.parse(stdout).trimEnd()}\n`).toBe(iql(['run', '-e', script]).stdout);
  });
});

describe('failures have status 1', () => {
  test.each([
    ['a mistake stops the run before it prints', ['-e', '1; nope'], ''],
    ['what was printed before a failure stays', ['-e', '1; assert 1 = 2; 2'], '1\n'],
    ['a mistake in --set points into it', ['--set', 'a=1 +', '-e', 'a'], ''],
    ['a missing script is named', ['missing.iql'], ''],
    ['a folder must hold a script', ['node_modules/.bin'], ''],
  ])('%s', (_, args, stdout) => {
    const { stderr, ...rest } = iql(['run', ...args]);
    expect(rest).toEqual({ status: 1, stdout });
    expect(stderr).toMatchSnapshot();
  });

  test('only the first of many mistakes are shown', () => {
    const { status, stderr } = iql(['run', '-e', "1 + 'a';\n".repeat(25)]);
    expect(status).toBe(1);
    expect(stderr.match(/: error: /g)).toHaveLength(10);
    expect(stderr).toMatch(/… and 15 more; 'iql check' shows them all\n$/);
  });

  test.each([
    ['in the run', "JSON.stringify = () => { throw new TypeError('two\\nlines'); };"],
    ['outside it', "process.once('beforeExit', () => { throw new TypeError('two\\nlines'); });"],
  ])('an unexpected exception %s is one line', (_, fault) => {
    const setting = { files: { 'fault.cjs': fault }, env: { NODE_OPTIONS: '--require ./fault.cjs' } };
    expect(iql(['run', '--format', 'json', '-e', "'a'"], setting)).toMatchObject({
      status: 1,
      stderr: 'iql: internal error: TypeError: two\\nlines\n',
    });
  });

  test.skipIf(!existsSync('/dev/full'))('output that cannot be written', () => {
    const { status, stderr } = shell('iql run -e 1 > /dev/full');
    expect(status).toBe(1);
    expect(stderr).toContain('error: cannot write the output: ENOSPC');
  });
});

describe('pipes', () => {
  const withStatus = (script: string) => `{ iql run --format csv -e '${script}'; echo "status $?" >&2; }`;

  test('a closed pipe ends quietly', () => {
    const result = shell(`${withStatus('range 1 300000; range 1 300000')} | head -2`);
    expect(result).toEqual({ status: 0, stdout: 'value\n1\n', stderr: 'status 0\n' });
  });

  test.each([
    ['--help', 0],
    ['run --wrong', 2],
    ['run -e nope', 1],
  ])('a pipe closed from the start leaves the status of iql %s alone', (args, status) => {
    const untilClosed = '(while echo; do :; done) 2> /dev/null';
    const { stderr } = shell(`{ ${untilClosed}; iql ${args} 2>&1; echo $? >&2; } | true`);
    expect(stderr).toBe(`${status}\n`);
  });

  test('a closed pipe does not hide a later failure', () => {
    expect(shell(`${withStatus('range 1 300000; assert false')} | head -1`).stderr).toMatch(/error: .*status 1\n$/s);
  });

  test('a pipe that does not block is waited for', () => {
    // Making its own stream for the pipe is how Node turns blocking off.
    const setting = { files: { 'unblock.cjs': 'process.stdout;' }, env: { NODE_OPTIONS: '--require ./unblock.cjs' } };
    const { stdout } = shell(`iql run -e "padLeft 1000000 'é' ''" | { sleep 1; cat; }`, setting);
    expect(stdout).toBe(`${'é'.repeat(1_000_000)}\n`);
  });

  test('a slow reader gets everything, even from a run that then fails', () => {
    const { stdout } = shell(`${withStatus('range 1 300000; assert false')} | { sleep 1; cat; }`);
    expect(stdout).toBe(`value\n${Array.from({ length: 300000 }, (_, i) => `${i + 1}\n`).join('')}`);
  });
});
