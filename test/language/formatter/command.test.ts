import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { execute, iql, projectWith } from '../../support/command.ts';

const fmt = (folder, ...args) => execute(folder, ['iql', 'fmt', ...args]);

test('it rewrites what it can, and goes on after a file that it cannot parse or read', () => {
  const folder = projectWith({ 'bad.iql': '1 +;', 'latin.iql': Uint8Array.of(0xe9), 'a.iql': '\ufeff1+1\r\n' });
  const { status, stdout, stderr } = fmt(folder, 'bad.iql', 'missing.iql', 'latin.iql', 'a.iql');
  expect({ status, stdout }).toEqual({ status: 1, stdout: '' });
  expect(stderr).toMatchSnapshot();
  expect(readFileSync(`${folder}/bad.iql`, 'utf8')).toBe('1 +;');
  expect(readFileSync(`${folder}/a.iql`, 'utf8')).toBe('\ufeff1 + 1;\r\n');
});

test('a formatted file is not written', () => {
  const folder = projectWith({ 'a.iql': '1;\n' });
  const { ino, mtimeMs } = statSync(`${folder}/a.iql`);
  expect(fmt(folder, 'a.iql')).toEqual({ status: 0, stdout: '', stderr: '' });
  expect(statSync(`${folder}/a.iql`)).toMatchObject({ ino, mtimeMs });
});

test('a link stays a link, and the mode is kept', () => {
  const folder = projectWith({ 'real/a.iql': '1' });
  chmodSync(`${folder}/real/a.iql`, 0o764);
  symlinkSync('real/a.iql', `${folder}/link.iql`);
  expect(fmt(folder, 'link.iql').status).toBe(0);
  expect(lstatSync(`${folder}/link.iql`).isSymbolicLink()).toBe(true);
  expect(readFileSync(`${folder}/real/a.iql`, 'utf8')).toBe('1;\n');
  expect(statSync(`${folder}/real/a.iql`).mode & 0o777).toBe(0o764);
});

test('a write that fails halfway leaves the file as it was, and nothing beside it', () => {
  const text = '1+1;'.repeat(2000);
  const folder = projectWith({ 'in/a.iql': text });
  const { status, stderr } = execute(folder, ['sh', '-c', 'ulimit -f 1; iql fmt in/a.iql']);
  expect({ status, stderr }).toEqual({ status: 1, stderr: 'iql: error: cannot write in/a.iql: file too large\n' });
  expect(readFileSync(`${folder}/in/a.iql`, 'utf8')).toBe(text);
  expect(readdirSync(`${folder}/in`)).toEqual(['a.iql']);
});

test('--check names the files that would change, and changes none', () => {
  const folder = projectWith({ 'a.iql': '1', 'b.iql': '1;\n' });
  expect(fmt(folder, '--check', 'a.iql', 'b.iql')).toEqual({
    status: 1,
    stdout: '',
    stderr: 'a.iql is not formatted\n',
  });
  expect(readFileSync(`${folder}/a.iql`, 'utf8')).toBe('1');
  expect(fmt(folder, '--check', 'b.iql').status).toBe(0);
});

test('- goes from standard input to standard output', () => {
  expect(iql(['fmt', '-'], { input: '\ufeff1+1' })).toEqual({ status: 0, stdout: '\ufeff1 + 1;\n', stderr: '' });
  expect(iql(['fmt', '-'], { input: '1;\n' }).stdout).toBe('1;\n');
  expect(iql(['fmt', '-'], { input: '1+' })).toMatchObject({ status: 1, stdout: '' });
  expect(iql(['fmt', '--check', '-'], { input: '1;\n' })).toEqual({ status: 0, stdout: '', stderr: '' });
});
