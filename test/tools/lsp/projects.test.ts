import { rmSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { writeFiles } from '../../support/folder.ts';
import { editorWith } from './editor.ts';

const SHOP = {
  'iql.json': '{"name": "shop"}',
  'marts/report.iql': 'view report = [r.spent | r <- revenue];',
  'marts/revenue.iql': 'view revenue = [(who, spent: sum p.total) | p <- paid; group by p.who];',
  'staging/paid.iql': 'view paid = [o | o <- orders; o.total > 0];',
  'staging/unpaid.iql': 'view unpaid = [o | o <- orders; o.total = 0];',
  'tables.iql': 'table orders (id: Int key, who: String, total: Decimal(2));',
};
const REVENUE = 'marts/revenue.iql';

async function editingShop(text = SHOP[REVENUE], more = {}) {
  const editor = await editorWith({ ...SHOP, ...more });
  await editor.type(text, REVENUE);
  return editor;
}

const filesChanged = (editor) => editor.connection.sendNotification('workspace/didChangeWatchedFiles', { changes: [] });
const labels = async (editor) => (await editor.ask('completion')).map(({ label }) => label);
const places = (editor, found) => found.map((it) => `${path.basename(it.uri)} ${editor.textAt(it)}`);

test('a file is checked with its project, and the diagnostics of closed files follow its buffer', async () => {
  const editor = await editingShop();
  await editor.shows([], REVENUE);
  await editor.type(SHOP[REVENUE].replace('spent', 'taken'), REVENUE);
  await editor.shows(['error unknown-field spent'], 'marts/report.iql');
  await editor.type(SHOP[REVENUE], REVENUE);
  await editor.shows([], 'marts/report.iql');
  expect([...editor.published.keys()].map((uri) => path.basename(uri))).toEqual(['revenue.iql', 'report.iql']);
});

test('a closed buffer gives way to its file, and the last one takes the diagnostics along', async () => {
  const editor = await editingShop(undefined, { 'wrong.iql': 'zzz;' });
  await editor.type('', 'staging/paid.iql');
  await editor.shows(['error unknown-name paid'], REVENUE);
  await editor.tell('didClose', 'staging/paid.iql');
  await editor.shows([], REVENUE);
  await editor.shows(['error unknown-name zzz'], 'wrong.iql');
  await editor.tell('didClose', REVENUE);
  await editor.shows([], 'wrong.iql');
});

test('a buffer without a file belongs to the project, unless it is hidden', async () => {
  const editor = await editingShop('view revenue = [(spent: novel,)];');
  await editor.type('let novel = 1; paid;', '.drafts/new.iql');
  await editor.shows(['error unknown-name paid'], '.drafts/new.iql');
  await editor.shows(['error unknown-name novel'], REVENUE);
  await editor.type('let novel = count paid;', 'new.iql');
  await editor.shows([], REVENUE);
});

test('a cycle and a name that is declared twice are marked', async () => {
  const editor = await editingShop('view revenue = report; view unpaid = 1;');
  await editor.shows(['error cycle report'], REVENUE);
  const [twice] = await editor.shows(['error declared-twice unpaid'], 'staging/unpaid.iql');
  expect(places(editor, [twice.relatedInformation[0].location])).toEqual(['revenue.iql unpaid']);
});

test('files that come and go are noticed, whether or not the editor reports them', async () => {
  const editor = await editingShop();
  await editor.shows([], REVENUE);
  rmSync(path.join(editor.folder, 'staging'), { recursive: true });
  await filesChanged(editor);
  await editor.shows(['error unknown-name paid'], REVENUE);
  writeFiles(editor.folder, { 'paid.iql': 'view paid = orders;' });
  await editor.type(`${SHOP[REVENUE]} `, REVENUE);
  await editor.shows([], REVENUE);
  rmSync(path.join(editor.folder, 'iql.json'));
  await filesChanged(editor);
  await editor.shows(['error unknown-name paid'], REVENUE);
});

test('what cannot be read is shown in iql.json, and the rest is still checked', async () => {
  const editor = await editingShop(undefined, { 'iql.json': '{"name": ', 'bytes.iql': Buffer.from([0xff]) });
  const [, unread] = await editor.shows(['error invalid-project ', 'error unreadable-script '], 'iql.json');
  expect(unread.message).toMatch(/bytes.iql: it is not UTF-8/);
  await editor.shows([], REVENUE);
});

test('a project inside another is checked by itself', async () => {
  const editor = await editingShop(undefined, { 'inner/iql.json': '{"name": "inner"}' });
  await editor.type('view v = paid;', 'inner/v.iql');
  await editor.shows(['error unknown-name paid'], 'inner/v.iql');
});

test('a script outside any project may include a folder', async () => {
  const editor = await editorWith({ 'parts/a.iql': 'view a = b;', 'parts/b.iql': 'view b = 1;' });
  await editor.type("include 'pa‸rts'; a + c;");
  await editor.shows(['error unknown-name c']);
  expect((await editor.ask('definition')).map(({ uri }) => path.basename(uri))).toEqual(['a.iql', 'b.iql']);
});

test('completion offers the names of all files, but for those that would make a cycle', async () => {
  const editor = await editingShop('view revenue = [p | p <- ‸];');
  for (const names of [await labels(editor), await labels(editor)]) {
    expect(names).toEqual(expect.arrayContaining(['orders', 'paid', 'unpaid']));
    expect(names).not.toContain('report');
  }
  await editor.type('view revenue = [p.‸ | p <- unpaid];', REVENUE);
  expect(await labels(editor)).toEqual(['id', 'who', 'total']);
});

test('a function is completed by its calls in other files', async () => {
  const editor = await editingShop(undefined, { 'uses.iql': 'view uses = map net orders;' });
  await editor.type('let net o = o.total;', 'net.iql');
  await editor.shows([], 'net.iql');
  await editor.type('let net o = o.‸;', 'net.iql');
  expect(await labels(editor)).toEqual(['id', 'who', 'total']);
});

test('hover, definition and references reach closed files', async () => {
  const editor = await editingShop(SHOP[REVENUE].replace('total', 'to‸tal'));
  expect((await editor.ask('hover')).contents.value).toContain('total: Decimal(2)');
  expect(places(editor, await editor.ask('definition'))).toEqual(['tables.iql total']);
  expect(places(editor, await editor.ask('references', { context: { includeDeclaration: false } }))).toEqual([
    'revenue.iql total',
    'paid.iql total',
    'unpaid.iql total',
  ]);
});

test('a rename edits closed files as they are now, and refuses a name that one of them has', async () => {
  const editor = await editingShop(SHOP[REVENUE].replace('paid', 'pa‸id'));
  await editor.shows([], REVENUE);
  writeFiles(editor.folder, { 'late.iql': 'count paid;', 'staging/paid.iql': '\n\nview paid = orders;' });
  expect(editor.edited(await editor.ask('rename', { newName: 'settled' }))).toEqual({
    'late.iql': 'count settled;',
    'paid.iql': '\n\nview settled = orders;',
    'revenue.iql': SHOP[REVENUE].replace('paid', 'settled'),
  });
  await expect(editor.ask('rename', { newName: 'unpaid' })).rejects.toThrow('there is already a view named `unpaid`');
});

test('after `shutdown`, every request is invalid', async () => {
  const editor = await editingShop('view rev‸enue = paid;');
  expect(await editor.connection.sendRequest('shutdown')).toBe(null);
  for (const method of ['textDocument/hover', 'shutdown', 'initialize', 'unknown'])
    await expect(editor.connection.sendRequest(method, {})).rejects.toMatchObject({ code: -32600 });
});
