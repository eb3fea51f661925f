import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { inferHost } from '../../../src/core/conversions/infer-host.ts';
import { toJson } from '../../../src/core/conversions/json.ts';
import { interpret } from '../../../src/core/interpreter/interpret.ts';
import type { Statement } from '../../../src/core/typed/statement.ts';
import { bag, DATE, decimal, FLOAT, INT, showType, tuple } from '../../../src/core/typed/type.ts';
import { BigDecimal } from '../../../src/core/values/value.ts';
import { dumpCatalog } from '../../../src/language/checker/dump.ts';
import { restoreCatalog, saveCatalog } from '../../../src/language/checker/saved.ts';
import { EMPTY_CATALOG } from '../../../src/language/checker/script.ts';
import { Programs } from '../../property/arbitrary.ts';
import { stepScript } from '../../property/script.ts';
import { accepted, checkText, jsonOf, rendered } from './harness.ts';

const runs = Number(process.env.IQL_RUNS ?? 1);
const save = (catalog) => saveCatalog(catalog, (folder) => folder);
const restore = (text) => restoreCatalog(text, (folder) => folder);
const dump = (catalog) => dumpCatalog(catalog, ({ path }) => path);
const declared = async (text, options = {}) => (await accepted(text, options)).catalog;
const declares = ({ statements }) => statements.filter(({ kind }) => kind === 'declare');
const bound = (values) => Object.entries(values).map(([name, value]) => ({ name, ...inferHost(value) }));

/** The tables, and the type and value of each name that can be printed, with every table empty. */
async function behaviour(catalog) {
  const read = (source) => (source.kind === 'view' ? interpret(source.view.definition, read) : []);
  const found = new Map();
  for (const [name, { kind }] of catalog.names) {
    const { statements, diagnostics } = await checkText(`(\`${name.replaceAll('`', '``')}\`)`, { catalog });
    if (diagnostics.length > 0) continue;
    const { value } = statements[0] as Extract<Statement, { kind: 'print' }>;
    const table = { ...catalog.declarations.tables.get(name), id: 0 };
    found.set(name, [kind, table, showType(value.type), toJson(interpret(value, read), value.type)]);
  }
  return found;
}

async function expectToSurvive(catalog) {
  const wanted = await behaviour(catalog);
  const restored = restore(save(catalog));
  expect(dump(restored)).toBe(dump(catalog));
  expect(await behaviour(restored)).toEqual(wanted);
  expect(save(restored)).toBe(save(catalog));
  expect(await behaviour(await declared(dump(catalog))), dump(catalog)).toEqual(wanted);
}

/** Each is a run of its own, from a restored catalog; those that are refused leave no trace. */
async function afterRuns(scripts, bindingsOf = (_index) => []) {
  let [catalog, stored] = [EMPTY_CATALOG, EMPTY_CATALOG];
  for (const [index, script] of scripts.entries()) {
    const bindings = bindingsOf(index);
    const run = await checkText(script, { catalog, bindings });
    const twin = await checkText(script, { catalog: stored, bindings });
    expect(twin.diagnostics.map(({ code }) => code)).toEqual(run.diagnostics.map(({ code }) => code));
    if (run.diagnostics.length === 0) [catalog, stored] = [run.catalog, restore(save(twin.catalog))];
  }
  expect(save(stored)).toBe(save(catalog));
  return catalog;
}

const MODEL = `table people (id: Int key, ...) from 'people.csv' with (separator: 'tab', nulls: ['it''s'], header: true);
table \`to\` (who: Int key references people, \`a b\`: [(x: Decimal(2)?, y: {Date, Bag Float})]?);
let rate = 2;
let scaled x = x * rate; // doubles
view low = sum (map scaled people.id) + floor;
let rate = 3;
view high = low +
  rate;`;
const bindings = bound({ floor: 2n ** 70n });
const model = await declared(MODEL, { bindings });

describe('the stored form', () => {
  test('is as version 1 has it', () => {
    expect(JSON.parse(saveCatalog(model, (source) => ({ ...source, folder: 'data' })))).toMatchSnapshot();
  });

  test('relocates folders on the way back', () => {
    const catalog = restoreCatalog(
      saveCatalog(model, (source) => ({ ...source, folder: 'data' })),
      (source) => ({ ...source, folder: `moved/${source.folder}` }),
    );
    expect(catalog.declarations.tables.get('people').source.folder).toBe('moved/data');
  });

  test('keeps the name of the file for messages', async () => {
    const catalog = restore(save(model));
    expect(rendered(await checkText("view low = 'x'", { catalog }))).toContain('stored definition, from a.iql:');
  });

  test('keeps bound values of every type', async () => {
    const type = tuple([decimal(null), FLOAT, DATE, bag(INT)]);
    const value = [new BigDecimal(15n, 1), 1e-7, 1, [1, 2]];
    const catalog = restore(save(await declared('let kept = v', { bindings: [{ name: 'v', type, value }] })));
    expect(await jsonOf('kept', { catalog })).toBe('[1.5,1e-7,"1970-01-02",[1,2]]');
  });

  test.each([
    ['{', 'cannot be read'],
    [save(model).replace('"version":1', '"version":2'), 'version 2'],
    [save(model).replace('sum (map', 'sun (map'), 'a.iql:5: `sun` is not defined'],
  ])('is refused when damaged or newer (%#)', (text, message) => {
    expect(() => restore(text)).toThrow(message);
  });
});

describe('declaring again', () => {
  test.each([
    ['in memory', model],
    ['restored', restore(save(model))],
  ])('changes nothing %s, wherever the text has moved', async (_, catalog) => {
    const run = await accepted(`\n// moved\n${MODEL.replaceAll(' = ', '  =\n')}`, { catalog, bindings });
    expect(run.catalog).toBe(catalog);
    expect(run.statements).toMatchObject([
      { kind: 'declare', views: [] },
      { kind: 'unchanged', names: ['low'] },
      { kind: 'unchanged', names: ['high'] },
    ]);
    expect(declares(run)[0].table).toBe(catalog.declarations.tables.get('people'));
  });

  test.each([
    ['a shadowed let', MODEL.replace('rate = 2', 'rate = 5'), bindings, ['low', 'high']],
    ['the last let', MODEL.replace('rate = 3', 'rate = 5'), bindings, ['high']],
    ['a bound value', MODEL, bound({ floor: 1 }), ['low', 'high']],
    ['a library name', `let sum xs = 0; ${MODEL}`, bindings, ['low', 'high']],
  ])('sees a change to %s', async (_, text, bindings, rebuilt) => {
    const run = await accepted(text, { catalog: model, bindings });
    expect(declares(run).flatMap(({ views }) => views.map(({ name }) => name))).toEqual(rebuilt);
  });
});

describe('saving and dumping', () => {
  test('a dump reads like the script', () => {
    expect(dump(model)).toMatchSnapshot();
  });

  test.each([
    'let x = 1; view a = x; let x = x + 1; view b = x; view a = b + x',
    'view b = 1; let x = 5; view a = x + b; table x (n: Int); view b = count x',
    'view b = [1]; view a = sum b; view sum = 7; view b = [sum]',
    'view count = count [1, 2]; let f x = x; view g = (f: f 1, count); let f = 2; drop f',
    'view b = 1; let x p = b + p; view a = x 1; table x (n: Int); view b = count x',
    'let n = count system.tables; let is x = 1; view v = is null',
    'let x = (1 + 2) * (let y = 3 in (y)); let x = (lambda z. (z + x)) (1); let y = let z = x in z',
    "table a (id: Int key) from 'people.csv'; table b (id: Int key references a); table a (id: Int key references b) from 'people.csv'",
    "table k (a: Int key, b: Int key, (b, a) references k); table p (id: Int key); table q ((id) references p, ...) from 'people.csv'",
    "table t from 'people.csv'; table t (id: Int, name: String)",
  ])('%s', async (text) => {
    await expectToSurvive(await declared(text));
  });

  test('a let that no longer checks is kept, and dumped as a comment', async () => {
    const catalog = await declared("view a = 1; let b = a + 1; let c = b; view a = 'x'");
    expect(dump(catalog)).toContain('// let b = a + 1;');
    await accepted(dump(catalog));
    expect(await jsonOf('view a = 5; c', { catalog: restore(save(catalog)) })).toBe('6');
  });

  test('bound values and lets from the command line', async () => {
    const rows = [{ a: -1.5, b: "it's\r\n", c: new Date(0) }, { a: 2, d: [] }, null];
    const set = { name: 'limit', expression: { name: '--set', text: '(1 + 2) // three' } };
    const bindings = [...bound({ rows, pair: [1, 'a'] }), set];
    await expectToSurvive(await declared('let timestamp = 1; view v = {rows, pair, limit, timestamp}', { bindings }));
  });

  test('a long chain of lets', async () => {
    const catalog = restore(save(await declared(`let x = 0;\n${'let x = x + 1;\n'.repeat(2000)}view v = x`)));
    expect(await jsonOf('v', { catalog: await declared(dump(catalog)) })).toBe('2000');
  });

  test('random programs', { timeout: 30_000 * runs }, async () => {
    const property = fc.asyncProperty(fc.noShrink(new Programs()), async ({ program }) => {
      await expectToSurvive(await afterRuns(program.map(stepScript)));
    });
    await fc.assert(property, { seed: 1, numRuns: 20 * runs });
  });

  test('random shadowing', { timeout: 30_000 * runs }, async () => {
    const name = fc.constantFrom('a', 'b', 'c', 'd', 'abs');
    const term = fc.oneof(name, name, fc.constantFrom('1', '20', 'abs 300', '(lambda y. y + a) 1'));
    const body = fc.array(term, { minLength: 1, maxLength: 2 }).map((terms) => terms.join(' + '));
    const statement = fc
      .tuple(fc.constantFrom('let', 'let', 'let', 'view', 'view', 'drop'), name, body)
      .map(([word, name, body]) => (word === 'drop' ? `drop ${name}` : `${word} ${name} = ${body}`));
    const property = fc.asyncProperty(fc.array(statement, { minLength: 25, maxLength: 30 }), async (scripts) => {
      await expectToSurvive(await afterRuns(scripts, (index) => (index % 4 === 1 ? bound({ d: index }) : [])));
    });
    await fc.assert(property, { seed: 1, numRuns: 60 * runs });
  });
});
