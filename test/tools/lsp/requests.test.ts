import { expect, test } from 'vitest';
import { editing } from './editor.ts';

const SHOP = `/// What was sold.
table orders (
  id: Int key,
  /// With tax.
  total: Decimal(2));
`;

test.each([
  ['ord‸ers', 'table orders: Bag (id: Int, total: Decimal(2))', 'What was sold.'],
  ['[o.tot‸al | o <- orders]', 'total: Decimal(2)', 'With tax.'],
  ['[‸o | o <- orders; group by o.id]', 'o: Bag (id: Int, total: Decimal(2))', ''],
  ['s‸um orders.total', 'sum xs\n  xs: Bag Decimal(2)\n  gives Decimal(2)', 'The exact sum'],
  ['[1] |> t‸ake 2', 'take n xs\n  n: Int\n  xs: [Int]\n  gives [Int]', '`take'],
  ['/// Doubles.\nlet f x = x + x; f 1; ‸f 1.5', 'f x\n  x: Decimal(1)\n  gives Decimal(1)', 'Doubles.'],
  ['let f x = ‸x; f 1; f 2; f true', 'x: Int\nx: Bool', ''],
  ['view ‸v = count orders', 'view v: Int', ''],
  ['view v = 1; history ‸h of v', 'history h: Bag (value: Int, since: Timestamp, until: Timestamp?)', ''],
  ['view v = 1; history h of v; count ‸h', 'history h: Bag (value: Int, since: Timestamp, until: Timestamp?)', ''],
  ['view v = count orders; drop ‸v', 'view v: Int', ''],
])('hover on %j', async (text, code, doc) => {
  const { contents } = await (await editing(SHOP + text)).ask('hover');
  const [, shown, rest] = contents.value.match(/^```iql\n(.*?)\n```\s*(.*)/s);
  expect(shown).toBe(code);
  if (doc) expect(rest).toContain(doc);
  else expect(rest).toBe('');
});

test.each([
  ['let a = 1;\nlet a = 2;\n‸a', 'main.iql:1 a'],
  ['[‸x |\nx <- [1];\nx <- [x]]', 'main.iql:2 x'],
  ["include 'shop.iql'; view v = [(...o) | o <- orders]; v.to‸tal", 'shop.iql:4 total'],
  ["include 'shop.iql'; <<ord‸ers,total>>", 'shop.iql:1 orders'],
  ["include 'sh‸op.iql';", 'shop.iql:0 '],
  ["table a from\n'a.csv';\na.i‸d", "main.iql:1 'a.csv'"],
  ['view v = [(\nn: 1)];\nv.‸n', 'main.iql:1 n'],
  ['view v = 1 +;\n‸v', 'main.iql:0 v'],
])('the definition in %j is at %s', async (text, expected) => {
  const editor = await editing(text, { 'shop.iql': SHOP, 'a.csv': 'id\n1\n' });
  const places = await editor.ask('definition');
  expect(places.map((it) => `${it.uri.split('/').at(-1)}:${it.range.start.line} ${editor.textAt(it)}`)).toEqual([
    expected,
  ]);
});

test('references leave out other things of that name', async () => {
  const editor = await editing('let ‸a = 1;\na;\nlambda a. a;\n(a: 1).a;\n(a,);');
  const lines = async (includeDeclaration) =>
    (await editor.ask('references', { context: { includeDeclaration } })).map(({ range }) => range.start.line);
  expect(await lines(true)).toEqual([0, 1, 4]);
  expect(await lines(false)).toEqual([1, 4]);
});

test('completion in an included file knows the names of its includer, and replaces the word', async () => {
  const editor = await editing("table t (`Order Date`: Date); include 'part.iql';");
  await editor.type('[r.Or‸d | r <- t', 'part.iql');
  const [item, ...rest] = await editor.ask('completion');
  expect(rest).toEqual([]);
  expect(item).toMatchObject({ detail: 'Date', filterText: 'Order Date', textEdit: { newText: '`Order Date`' } });
  expect(editor.textAt(item.textEdit)).toBe('Ord');
});

test.each([
  ['orders.‸', 2],
  ['<<‸', 1],
  ['<<orders,‸', 2],
  ['1 <‸', 0],
  ['[1,‸', 0],
  ['map (lambda o.‸', 0],
])('typing the last character of %j offers %i items', async (text, count) => {
  expect(await (await editing(SHOP + text)).ask('completion', { context: { triggerKind: 2 } })).toHaveLength(count);
});

test('symbols and inlay hints', async () => {
  const editor = await editing(`${SHOP}let f x = x;\nview big = [o.total | o <- orders];`);
  const symbols = await editor.ask('documentSymbol');
  expect(symbols.map(({ name, children }) => [name, ...children.map((child) => child.name)].join())).toEqual([
    'orders,id,total',
    'f',
    'big',
  ]);
  const range = { start: { line: 0, character: 0 }, end: { line: 9, character: 0 } };
  expect(await editor.ask('inlayHint', { range })).toEqual([
    { position: { line: 6, character: 8 }, label: ': Bag Decimal(2)', kind: 1 },
  ]);
});

test('semantic tokens tell a word as a name from the same word as a keyword', async () => {
  const editor = await editing("table t (key: Int key); /* a\r\nb */ sum t.key + 1; '😀'");
  const { data } = await editor.ask('semanticTokens/full');
  const { tokenTypes } = editor.capabilities.semanticTokensProvider.legend;
  const shown = [];
  for (let i = 0, line = 0, character = 0; i < data.length; i += 5) {
    line += data[i];
    character = data[i + 1] + (data[i] ? 0 : character);
    const range = { start: { line, character }, end: { line, character: character + data[i + 2] } };
    shown.push(`${editor.textAt({ range })}=${tokenTypes[data[i + 3]]}`);
  }
  expect(shown.join(' ')).toBe(
    "table=keyword t=class key=property Int=type key=keyword /* a=comment b */=comment sum=function t=class key=property +=operator 1=number '😀'=string",
  );
});

test('formatting rewrites a script, but not one that does not parse', async () => {
  const editor = await editing('let   a=1;');
  const options = { tabSize: 2, insertSpaces: true };
  expect(await editor.ask('formatting', { options })).toMatchObject([{ newText: 'let a = 1;\n' }]);
  await editor.type('let   a=;');
  expect(await editor.ask('formatting', { options })).toEqual([]);
});
