import { describe, expect, test } from 'vitest';
import { descriptionRows } from '../../../src/language/checker/catalog/descriptions.ts';
import { completionsAt } from '../../../src/language/checker/completion.ts';
import { Observations } from '../../../src/language/checker/context/observations.ts';
import { dumpCatalog } from '../../../src/language/checker/dump.ts';
import { restoreCatalog, saveCatalog } from '../../../src/language/checker/saved.ts';
import { checkRun, EMPTY_CATALOG } from '../../../src/language/checker/script.ts';
import { formatScript } from '../../../src/language/formatter/format.ts';
import { docLines } from '../../../src/tools/repl/describe.ts';
import { Warehouse } from '../../../src/warehouse/warehouse.ts';
import { outcome } from '../../support/run.ts';
import { accepted, jsonOf, scriptFile } from './harness.ts';

const stored = (catalog) =>
  restoreCatalog(
    saveCatalog(catalog, (it) => it),
    (it) => it,
  );
const dump = (catalog) => dumpCatalog(catalog, ({ path }) => path);
const declared = async (text, catalog = EMPTY_CATALOG) => stored((await accepted(text, { catalog })).catalog);
const rowsOf = async (text, catalog = EMPTY_CATALOG) => descriptionRows(await declared(text, catalog));

const MODEL = `/// Orders.
///
///   One a row.
table t (
  /// The number.
  id: Int key,
  qty: Int, /// Beside a column, so it describes nothing.
  /// In <b>euros</b>.
  \`net price\`: Decimal(2)
);
schema S {
  /// People.
  table p (
    /// Who.
    id: Int, ...) from 'people.csv';
}
/// The least.
let least = 1;
/// Large ones.
// A remark.
traceable view v = take 5 [(
  o.id,
  /// Twice.
  double: 2 * o.qty) | o <- t; o.qty > least; order by o.id];
`;

const ROWS = [
  ['S.p', null, 'People.'],
  ['S.p', 'id', 'Who.'],
  ['least', null, 'The least.'],
  ['t', null, 'Orders.\n\n  One a row.'],
  ['t', 'id', 'The number.'],
  ['t', 'net price', 'In <b>euros</b>.'],
  ['v', null, 'Large ones.'],
  ['v', 'double', 'Twice.'],
];

describe('descriptions', () => {
  test.each([
    ['as written', MODEL],
    ['with CRLF and a byte order mark', `\ufeff${MODEL.replaceAll('\n', '\r\n')}`],
    ['formatted', formatScript(scriptFile(MODEL))],
  ])('are stored, %s', async (_, text) => {
    expect(await rowsOf(text)).toEqual(ROWS);
  });

  test('go through a dump', async () => {
    const text = dump(await declared(MODEL));
    expect(text).toMatchSnapshot();
    expect(await rowsOf(text)).toEqual(ROWS);
    expect(dump(await declared(text))).toBe(text);
  });

  test.each([
    '/// a\n\nview v = 1;',
    '//// a\nview v = 1;',
    'view u = 1; /// a\nview v = 1;',
    "view u = '\n/// a\n'; view v = 1;",
    '/*\n/// a */\nview v = 1;',
    '///\nview v = 1 +\n/// a\n2;\n/// b\nv;\n/// c',
    'view v = [(a: 2 * x.a) | x <- [(\n/// a\na: 1)]];',
    'view v = size [(\n/// a\na: 1)];',
  ])('are not found in %j', async (text) => {
    expect(await rowsOf(text)).toEqual([]);
  });

  test.each([
    '\n/// d\n(a: 1, b: 2)',
    '(b: 2\n/// d\n, a: 1)',
    '[(...r, b: 2) | let r = (\n/// d\na: 1)]',
    '[1] |> map (lambda x. (\n/// d\na: x)) |> take 1',
    '[(a: 1)] ++ [(\n/// d\na: 2)]',
  ])('are found on the field of %j', async (value) => {
    expect(await rowsOf(`view v = ${value};`)).toEqual([['v', 'a', 'd']]);
  });

  test('change without a change to any declaration', async () => {
    const catalog = await declared(MODEL);
    expect((await accepted(MODEL, { catalog })).catalog.descriptions).toBe(catalog.descriptions);
    const edited = await accepted(MODEL.replace('Twice', 'Doubled').replace('/// The number.', ''), { catalog });
    expect(edited.catalog.declarations).toBe(catalog.declarations);
    expect(edited.statements.filter(({ kind }) => kind === 'declare').flatMap(({ views }) => views)).toEqual([]);
    const rows = [...ROWS.slice(0, 4), ...ROWS.slice(5, 7), ['v', 'double', 'Doubled.']];
    expect(descriptionRows(stored(edited.catalog))).toEqual(rows);
    expect(await rowsOf(dump(stored(edited.catalog)))).toEqual(rows);
    expect(await rowsOf(MODEL.replace(/\/\/\/.*/g, ''), catalog)).toEqual([]);
  });

  test('follow steps, also when the script runs again', async () => {
    const text =
      '/// T\ntable t (\n/// A\na: Int,\n/// B\nb: Int?);\nrename <<t,a>> c; contract <<t,b>>; rename <<t>> u;';
    const catalog = await declared(text);
    const rows = (about) => [
      ['u', null, 'T'],
      ['u', 'c', about],
    ];
    expect(descriptionRows(catalog)).toEqual(rows('A'));
    expect(await rowsOf(text.replace('/// A', '/// New'), catalog)).toEqual(rows('New'));
    expect(await rowsOf(dump(catalog))).toEqual(rows('A'));
    expect(await rowsOf('extend <<u,b>>: Int;', catalog)).toEqual(rows('A'));
  });

  test('go with `drop`, and come back with `rollback`', async () => {
    const catalog = await declared(MODEL);
    expect(await rowsOf('drop v; drop least; drop t; drop S; table t (id: Int);', catalog)).toEqual([]);
    expect(await rowsOf('begin; drop v; rollback;', catalog)).toEqual(ROWS);
  });

  test('describe tests and histories, through a dump too', async () => {
    const catalog = await declared('table t (a: Int);\n/// H\nhistory h of t;\n/// B\nblocking test b = empty t;');
    const rows = [
      ['b', null, 'B'],
      ['h', null, 'H'],
    ];
    expect(descriptionRows(catalog)).toEqual(rows);
    expect(await rowsOf(dump(catalog))).toEqual(rows);
  });

  test('are in a system table', async () => {
    expect(await jsonOf('let d = system.descriptions; d;\n/// One.\nview v = 1; d')).toBe(
      '[{"name":"v","column":null,"text":"One."}]',
    );
  });

  test('show in the editor, where a field that is passed on keeps that of its column', async () => {
    const observations = new Observations();
    const text = MODEL.replace(/schema S \{[^}]*\}/, '');
    await checkRun([scriptFile(`${text}v.id; v.double`)], EMPTY_CATALOG, { observations });
    const shown = (name) => [...observations.occurrences.values()].findLast((it) => it.name.text === name).description;
    expect(shown('v')).toBe('Large ones.');
    expect(shown('id')).toBe('The number.');
    expect(shown('double')).toBe('Twice.');
    const offered = async (typed) => (await completionsAt(text + typed, (text + typed).length, EMPTY_CATALOG))[0].doc;
    expect([await offered('v.dou'), await offered('leas')]).toEqual(['Twice.', 'The least.']);
  });

  test('show in a dry run', async () => {
    const warehouse = new Warehouse({});
    const run = (text, dryRun) => warehouse.run([scriptFile(`${text}\nview v = 1;`)], { dryRun, print() {} });
    await run('/// One.', false);
    expect(await run('/// One.', true)).toEqual([]);
    for (const text of ['/// A unit.', '']) expect(await run(text, true)).toEqual(['change the descriptions of v']);
  });

  test('show in the REPL', async () => {
    const warehouse = new Warehouse({});
    await outcome(warehouse, scriptFile('/// T\ntable t (\n/// A\na: Int);'), 'json');
    expect(docLines('t', warehouse, { colour: false, width: 80 })).toEqual(['t (0 rows)', '  a: Int', '  T', '  a: A']);
  });
});
