import { execFileSync } from 'node:child_process';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { writeFiles } from '../../support/folder.ts';
import { editing, editorWith } from './editor.ts';

test('mistakes are placed in UTF-16 units, after CRLF and broken statements, and go when mended', async () => {
  const editor = await editing("let a = (1 +;\r\nlet total = 1;\r\n{'😀', totl};");
  const [, unknown] = await editor.shows(['error unexpected-token ;', 'error unknown-name totl']);
  expect(unknown.range.start).toEqual({ line: 2, character: 7 });
  expect(unknown.message).toContain('hint: did you mean `total`?');
  await editor.type('1;');
  await editor.shows([]);
});

test.each([
  ['let total = 1; totl', 'let total = 1; total'],
  ['1 == 2', '1 = 2'],
  ['upper "a"', "upper 'a'"],
])('a quick fix mends %s', async (text, mended) => {
  const editor = await editing(text);
  const start = { line: 0, character: 0 };
  const [fix] = await editor.ask('codeAction', { range: { start, end: start }, context: { diagnostics: [] } });
  expect(editor.edited(fix.edit)).toEqual({ 'main.iql': mended });
});

test('an included file is checked within its includer, with the text in the editor', async () => {
  const editor = await editorWith({ 'part.iql': 'let old = nowhere;' });
  await editor.type("let base = 1; include 'part.iql'; novel;");
  await editor.shows(['error unknown-name nowhere'], 'part.iql');
  await editor.shows(['error unknown-name novel']);
  await editor.type('let novel = base;', 'part.iql');
  await editor.shows([]);
  await editor.shows([], 'part.iql');
  await editor.type('1;');
  await editor.shows(['error unknown-name base'], 'part.iql');
  await editor.type("let base = 1; include 'part.iql'; novel;");
  await editor.shows([], 'part.iql');
  await editor.tell('didClose', 'part.iql');
  await editor.shows(['error unknown-name novel']);
});

test('files that include each other are both checked', async () => {
  const editor = await editing("include 'b.iql'; zzz;");
  await editor.type("include 'main.iql'; yyy;", 'b.iql');
  await editor.shows(['error unknown-name zzz']);
  await editor.shows(['error unknown-name yyy'], 'b.iql');
});

test('an untitled document finds files in the workspace, and is never run', async () => {
  const editor = await editorWith({ 'a.csv': 'id\n1\n' });
  await editor.type("table a from 'a.csv'; assert false; a.id; a.zzz", 'untitled:1');
  await editor.shows(['error unknown-field zzz'], 'untitled:1');
});

test('a changed data file is read again', async () => {
  const editor = await editing("table a from 'a.csv'; a.name", { 'a.csv': 'id\n1\n' });
  await editor.shows(['error unknown-field name']);
  writeFiles(editor.folder, { 'a.csv': 'id,name\n1,x\n' });
  await editor.tell('didSave', 'main.iql');
  await editor.shows([]);
});

test('only the start of a large file is read, and what it leaves open is no error', async () => {
  const rows = `zip,day,note,name\n${'1234,01/02/2024,,x\n'.repeat(60_000)}AB1,13/02/2024,hi,y\n"never closed`;
  for (const [name, contents] of [
    ['a.csv', rows],
    ['a.csv.gz', gzipSync(rows)],
  ]) {
    const text = `table a from '${name}'; [{year r.day, upper r.note, r.name + 1} | r <- a; r.zip = 'AB1']`;
    const editor = await editing(text, { [name]: contents });
    await editor.shows(['error type-mismatch r.name', "warning type-mismatch 'AB1'"]);
  }
});

test('the types of a file that was read whole are certain', async () => {
  const editor = await editing("table a from 'a.csv'; [r | r <- a; r.zip = 'AB1']", { 'a.csv': 'zip\n1234\n' });
  await editor.shows(["error type-mismatch 'AB1'"]);
});

test('a type error names the cell that made a column text', async () => {
  const editor = await editing("table a from 'a.csv'; view v = sum a.n", { 'a.csv': 'id,n\n1,5\n2,about 4\n' });
  const [mistake] = await editor.shows(['error type-mismatch a.n']);
  expect(mistake.message).toContain("a.csv:3 has 'about 4'");
});

test('a pipe is refused, not waited for', async () => {
  const editor = await editorWith();
  execFileSync('mkfifo', ['pipe.csv'], { cwd: editor.folder });
  await editor.type("include 'pipe.csv'; table t from 'pipe.csv';");
  await editor.shows(["error unreadable-script 'pipe.csv'", "error not-a-file 'pipe.csv'"]);
});

test('a huge script is declined', async () => {
  await (await editing('1;'.repeat(1_100_000))).shows(['warning limit ']);
});

test('the warning on a view stays through mistakes elsewhere, and goes with its cause', async () => {
  const text = 'table e (a: Int, b: Int); view reach = fold (.a) (-) 0 e;';
  const editor = await editing(text);
  await editor.shows(['warning not-incremental reach']);
  await editor.type(`zzz;\n${text}`);
  await editor.shows(['error unknown-name zzz', 'warning not-incremental reach']);
  await editor.type(text.replace('(-)', '(+)'));
  await editor.shows([]);
});

test('every request is answered, whatever is cut out of a script', async () => {
  const script = `table t (id: Int key, p: (x: Int), up: Int? references t); let f {a, b} = a + b;
    view v = [(k, n: sum (map f <<t,id>>), ...r) | o <- t; u <- t; let r = o.p; group by k = u.up; order by k];
    /* note */ update t r set id = if r.id > 1 then 2 else 3 where r.\`up\` = null; insert into t (id: 1, p: (x: 1));`;
  const editor = await editorWith();
  const range = { start: { line: 0, character: 0 }, end: { line: 9, character: 0 } };
  const methods = 'hover completion definition references documentSymbol inlayHint codeAction semanticTokens/full';
  for (const [start, length] of fc.sample(fc.tuple(fc.nat(script.length), fc.nat(30)), { seed: 1, numRuns: 80 })) {
    await editor.type(`${script.slice(0, start)}‸${script.slice(start + length)}`);
    await Promise.all(methods.split(' ').map((method) => editor.ask(method, { range, context: {} })));
    expect((await editor.ask('semanticTokens/full')).data.length).toBeGreaterThan(0);
    const answer = await editor.ask('rename', { newName: 'z' }).catch((error) => error);
    expect(answer?.code).not.toBe(-32603);
  }
});
