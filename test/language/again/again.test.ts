import { rmSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { Sqlite } from '../../../src/io/sqlite/library.ts';
import { dumpCatalog } from '../../../src/language/checker/dump.ts';
import { restoreCatalog, saveCatalog } from '../../../src/language/checker/saved.ts';
import { accepted } from '../checker/harness.ts';
import { storedBeside } from './scripts.ts';

const T = 'table t (id: Int key, a: Int); once { insert into t {1, 10}; }';
const RENAME = 'rename <<t,a>> b;';
const IN_EUROS =
  'evolve main { add <<t,euros>> lambda r. r.a * 0.01; delete <<t,a>> lambda r. toInt (r.euros * 100); }';
const S = 'schema S { table t (id: Int key, a: Int); } once { insert into S.t {1, 10}; }';

describe('a script gives the same each time', () => {
  test.each([
    [
      'a view on each side of a step',
      `${T} view old = t; ${RENAME} view new = t.b; old; new;`,
      [[{ id: 1, a: 10 }], [10]],
    ],
    ['a view that is declared again after a step', `${T} view v = t.a; ${RENAME} view v = t.b; v;`, [[10]]],
    [
      'a query and a let before a step',
      `${T} let as = t.a; as; t; ${RENAME} t;`,
      [[10], [{ id: 1, a: 10 }], [{ id: 1, b: 10 }]],
    ],
    ['a table on each side of a step', `${T} ${RENAME} table t (id: Int key, b: Int); t.b;`, [[10]]],
    ['a renamed table', `${T} t.a; rename <<t>> u; u.a;`, [[10], [10]]],
    [
      'a table that is moved aside and declared anew',
      `${T} rename <<t>> u; table t (id: Int key, a: Int); {u.a, t.a};`,
      [[[10], []]],
    ],
    ['a step that is written twice', `${T} ${RENAME} rename <<t,b>> a; ${RENAME} t.b;`, [[10]]],
    [
      'columns that change places',
      `table t (a: Int, b: Int); once { insert into t {1, 2}; } t.a; evolve main { rename <<t,a>> c; rename <<t,b>> a; rename <<t,c>> b; } t.a;`,
      [[1], [2]],
    ],
    [
      'an upsert before a step that computes',
      `table t (id: Int key, a: Int); upsert into t {1, 250}; ${IN_EUROS} t;`,
      [[{ id: 1, euros: 2.5 }]],
    ],
    ['a table that a step removes', `${T} contract table t; size system.tables;`, [0]],
    [
      'a pathway whose ends evolve',
      `${S} pathway P: S -> T { rename <<t,a>> x; } evolve S { ${RENAME} } evolve T { add <<t,y>> lambda r. r.x + 1; } T.t;`,
      [[{ id: 1, x: 10, y: 11 }]],
    ],
    [
      'a union whose member evolves',
      `${S} schema R { table t (id: Int key, a: Int); } schema U = union S, R; evolve S { ${RENAME} } U.t;`,
      [[{ id: 1, a: 10 }]],
    ],
    [
      'a block that is rolled back',
      'table t (n: Int); once { begin; insert into t 1; rollback; insert into t 2; } t.n;',
      [[2]],
    ],
    [
      'blocks in blocks',
      'table t (n: Int); once { once { insert into t 1; } once { insert into t 1; } } t.n;',
      [[1, 1]],
    ],
    [
      'a file that has not taken the step',
      `table t from 't.csv'; ${RENAME} add <<t,c>> lambda r. r.b + 1; t;`,
      [[{ id: 1, b: 10, c: 11 }]],
    ],
    [
      'a reference to a table that is renamed',
      'table c (id: Int key); table o (c: Int references c); once { insert into c 1; insert into o 1; } rename <<c>> d; o.c;',
      [[1]],
    ],
    [
      'a reference in a block to a table that is removed',
      'schema S { table c (id: Int key); table o (n: Int, c: Int references c); } evolve S { contract table c; } S.o;',
      [[]],
    ],
    [
      'a table with a source that is declared twice before a step',
      `table t (id: Int key) from 't.csv'; table t (id: Int key, a: Int) from 't.csv'; ${RENAME} t.b;`,
      [[10]],
    ],
    [
      'a union in the same words on each side of a step',
      `${S} schema U = union S; U.t; evolve S { ${RENAME} } schema U = union S; U.t;`,
      [[{ id: 1, a: 10 }], [{ id: 1, a: 10 }]],
    ],
    [
      'a query of a pathway before its source gains a column',
      `${S} pathway P: S -> T { rename <<t>> u; } T.u; evolve S { extend <<t,z>> : Int; }`,
      [[{ id: 1, a: 10 }]],
    ],
    [
      'a query of what a later step leaves alone',
      'table t (a: Int, n: Int); once { insert into t {1, 2}; } view v = sum t.a; v; sum t.a; contract <<t,n>>;',
      [1, 1],
    ],
    [
      'a table that is filled anew before a step computes',
      `table t (id: Int key, a: Int); delete from t; insert into t {1, 250}; ${IN_EUROS} t;`,
      [[{ id: 1, euros: 2.5 }]],
    ],
    [
      'a copy of a column that is then contracted',
      `${T} table u (id: Int key, a: Int?); upsert into u t; contract <<t,a>>; u.a;`,
      [[10]],
    ],
    [
      'a copy, made anew, of a table that is then contracted',
      `${T} table u (id: Int key, a: Int); delete from u; insert into u t; contract table t; u.a;`,
      [[10]],
    ],
    [
      'a copy through a view and a pathway',
      `${S} pathway P: S -> T { rename <<t,a>> x; } view v = sum T.t.x; table u (k: Int key, n: Int); upsert into u {1, v};
        evolve S { contract <<t,a>>; } u.n;`,
      [[10]],
    ],
    [
      'a table that a block drops and the script declares anew',
      `${T} once { drop t; } table t (name: String); once { insert into t 'x'; } t.name;`,
      [['x']],
    ],
    ['a table that a block drops for good', `${T} ${RENAME} once { drop t; } size system.tables;`, [0]],
    ['a view that a block redefines', 'let n = 1; view v = n; once { let n = 2; view v = n + 1; } {n, v};', [[2, 3]]],
    ['a name that is also the word', 'let once x = x + 1; once 1;', [2]],
  ])('%s', async (_, script, values) => {
    const { script: run } = storedBeside({ 't.csv': 'id,a\n1,10\n' });
    for (const _ of [1, 2, 3]) expect(await run(script)).toEqual(values);
  });
});

describe('steps and blocks', () => {
  test('a run says how many it skipped, whatever their layout', async () => {
    const { attempt } = storedBeside();
    await attempt(`${T} ${RENAME} extend <<t,c>> : Int;`);
    const { notes } = await attempt(`${T} rename <<t, a>> /* why */ b; extend <<t,c>> : Int;`);
    expect(notes).toEqual(['skipped 2 steps and 1 `once` block that have happened before']);
  });

  test('a step that is typed happens each time, and a block that is typed does not', async () => {
    const { typed, attemptTyped } = storedBeside();
    await typed(`${T} ${RENAME}`);
    expect((await attemptTyped(RENAME)).error).toContain('there is no <<t,a>>');
    expect(await typed(`${T} t.b;`)).toEqual([[10]]);
  });

  test('an edited block is a new one, and a failed run counts for nothing', async () => {
    const { script, attempt } = storedBeside();
    const seeded = (n) => `table t (n: Int); once { insert into t 1; insert into t ${n}; }`;
    await attempt(`${seeded(2)} assert false;`);
    await script(seeded(2));
    expect(await script(seeded(3), 't.n')).toEqual([[1, 1, 2, 3]]);
  });

  test('dropping a table forgets what wrote to it, and nothing else', async () => {
    const { script, typed } = storedBeside();
    const model = `table t (a: Int); table u (a: Int); once { insert into t 1; insert into u 2; } view old = u.a;
      evolve main { ${RENAME} rename <<u,a>> b; } rename <<t>> s; {s.b, u.b, old};`;
    await script(model);
    await typed('drop s');
    for (const _ of [1, 2]) expect(await script(model)).toEqual([[[1], [2], [2]]]);
  });

  test('dropping the last table forgets those that it was made from', async () => {
    const { script, typed } = storedBeside();
    const model = `${T} evolve main { add table u (id: Int key, a: Int) = t; delete table t = u; } u.a;`;
    await script(model);
    await typed('drop u');
    for (const _ of [1, 2]) expect(await script(model)).toEqual([[10]]);
  });

  test("a script's `drop` that has happened fails no later run, unless rows depend on it", async () => {
    const { script, typed, attempt, attemptTyped } = storedBeside();
    await typed('view old = 1; view v = 1; table t (n: Int);');
    for (const _ of [1, 2]) expect(await script('drop old; drop v; view v = 2; view w = v; w;')).toEqual([2]);
    expect((await attemptTyped('drop old;')).error).toContain('there is no table, view or `let` named `old`');
    const refilling = 'drop t; table t (n: Int); insert into t 1; view n = size t;';
    await script(refilling);
    expect((await attempt(refilling)).error).toContain('cannot be dropped');
  });

  test('a union that is new before a step which has happened reads the shape at its place', async () => {
    const { script } = storedBeside();
    const model = (more) => `${S} ${more} evolve S { ${RENAME} }`;
    await script(model(''));
    for (const _ of [1, 2]) expect(await script(model('schema U = union S;'), 'U.t.a')).toEqual([[10]]);
  });

  test('rows are not taken out of a table where the write that kept them has to be skipped', async () => {
    const { script, typed } = storedBeside();
    const model = `table inbox (id: Int); table kept (id: Int key); table runs (n: Int); insert into runs 1;
      insert into kept inbox; delete from inbox; add <<kept,rank>> [{k, size kept} | k <- <<kept>>];`;
    await script(model);
    await typed('insert into inbox 7');
    expect(await script(model, 'inbox.id; size runs;')).toEqual([[7], 2]);
  });

  test('a write before its schema got a source is skipped', async () => {
    const { script } = storedBeside({ 'd/t.csv': 'id,a\n1,7\n' });
    const model =
      "schema S { table t (id: Int key, a: Int); } upsert into S.t {2, 2}; evolve S from 'd' {} refresh; S.t.a;";
    for (const _ of [1, 2]) expect(await script(model)).toEqual([[7]]);
  });

  test('a new step may stand before one that has happened', async () => {
    const { script } = storedBeside();
    const model = (more) => `${T} table u (x: Int); ${more} rename <<u,x>> y;`;
    await script(model(''));
    for (const _ of [1, 2]) expect(await script(model(`${RENAME} view v = t.b; v;`))).toEqual([[10]]);
  });

  test('a step that is added for a file which has changed comes before its reading', async () => {
    const { script, write } = storedBeside({ 't.csv': 'id,a\n1,10\n' });
    const model = "table t (id: Int key, a: Int) from 't.csv'; view v = sum t.a;";
    await script(model);
    write({ 't.csv': 'id,b\n1,10\n2,5\n' });
    for (const _ of [1, 2]) expect(await script(`${model} ${RENAME} v;`)).toEqual([15]);
  });

  test('an edited pathway speaks of the shape at its place, and keeps its later steps', async () => {
    const { script } = storedBeside();
    const model = (n) => `${S} pathway P: S -> T { add <<t,x>> lambda r. r.a + ${n}; } view v = T.t.x;
      evolve S { ${RENAME} } evolve T { rename <<t,x>> y; } pathway Q: T -> U { rename <<t,y>> z; }
      view w = T.t.y; {v, w, U.t.z};`;
    for (const n of [1, 2, 2]) expect(await script(model(n))).toEqual([[[10 + n], [10 + n], [10 + n]]]);
  });

  test('what read data that a later step gave up is skipped, and so does not export nulls', async () => {
    const { attempt } = storedBeside();
    const model = `${T} view v = t; export v to 'kept.csv'; assert sum t.a = 10; contract <<t,a>>; table kept from 'kept.csv'; 1;`;
    await attempt(model.replace(/table kept.*/, ''));
    const { values, notes } = await attempt(`${model} kept;`);
    expect(values).toEqual([1, [{ id: 1, a: 10 }]]);
    expect(notes.at(-1)).toBe('skipped 2 statements about data that later steps have changed');
  });
});

describe('after an evolution from outside', () => {
  test("a declaration keeps its shape and takes today's lets, until it is edited or dropped", async () => {
    const { script, typed, attemptTyped } = storedBeside();
    const model = (n) => `${S} let n = ${n}; pathway P: S -> T { add <<t,x>> lambda r. r.a * n; }
      view v = [(...r, n) | r <- S.t]; v; T.t.x;`;
    await script(model(1));
    await typed(`evolve S { ${RENAME} }`);
    expect(await script(model(2))).toEqual([[{ id: 1, a: 10, n: 2 }], [20]]);
    const view = 'view v = [(...r, n) | r <- S.t];';
    expect((await attemptTyped(view)).notes).toMatchSnapshot();
    expect(await typed(`drop v; ${view} v;`)).toEqual([[{ id: 1, b: 10, n: 2 }]]);
  });

  test('writes go on in the names that their script knows, and leave later columns alone', async () => {
    const { script, typed } = storedBeside();
    const model = `table t (id: Int key, a: Int); upsert into t (id: 1, a: 1); insert into t {size t + 1, 5};
      update t r set a = r.a + 1 where r.id = 1; delete from t r where r.id = 2 and r.a = 6;`;
    await script(model);
    await typed(`evolve main { ${RENAME} extend <<t,a>> : String; rename <<t>> u; } update u r set a = 'kept';`);
    const rows = [
      { id: 1, b: 2, a: 'kept' },
      { id: 2, b: 5, a: 'kept' },
      { id: 3, b: 5, a: null },
    ];
    expect(await script(model, 'u')).toEqual([rows]);
  });

  test('a write is taken through the steps that need only its row', async () => {
    const { script, typed } = storedBeside();
    const model = (cents) => `table t (id: Int key, a: Int, note: String?); upsert into t {1, ${cents}, 'x'};
      insert into t (id: size t + 1, a: 5); update t r set a = r.a * 2 where r.id = 2;`;
    await script(model(250));
    await typed(`${IN_EUROS} contract <<t,note>>; extend <<t,rank>> : Int = lambda r. 1; update t r set rank = 9;`);
    const rows = [
      { id: 1, euros: 3, rank: 9 },
      { id: 2, euros: 0.2, rank: 9 },
      { id: 3, euros: 0.05, rank: 1 },
    ];
    expect(await script(model(300), 't')).toEqual([rows]);
  });

  test('a write follows a table that is only renamed, and not a namesake in another schema', async () => {
    const { script, typed } = storedBeside();
    const model = 'schema S { table t (a: Int, b: Int); } insert into S.t {1, 2};';
    await script(model);
    await typed('evolve S { rename <<t>> u; }');
    await script(model);
    await typed('evolve S { add <<u,c>> lambda r. r.a; delete <<u,a>> lambda r. r.c; rename <<u>> t; }');
    expect(await script(model.replace('insert', 'table t (n: Int); insert'), 'S.t.b')).toEqual([[2, 2, 2]]);
  });

  test('a write leaves a column alone that was computed from other rows, unless its data went there', async () => {
    const { script, typed, attempt } = storedBeside();
    const model = 'table t (id: Int key, a: Int); upsert into t [{0, 1}, {size t + 1, 2}];';
    await script(model);
    await typed('add <<t,twice>> [{k, 2 * a} | {k, a} <- <<t,a>>];');
    expect(await script(model, '[r.twice | r <- t; order by r.id]')).toEqual([[2, 4, null]]);
    await typed('delete from t r where r.twice = null; delete <<t,a>> lambda r. r.twice div 2;');
    expect((await attempt(model)).error).toContain('moved some of its data');
  });

  test('a write that cannot be carried out fails, and is never dropped in silence', async () => {
    const { script, typed, attempt } = storedBeside();
    const model = 'table t (id: Int key, a: Int); insert into t {size t, 1};';
    await script(model);
    await typed('evolve main { add table u (id: Int key, a: Int) = t; delete <<t,a>> <<u,a>>; }');
    expect((await attempt(model)).error).toMatchSnapshot();
  });

  test.each([
    ['a query', 'sum t.a;'],
    ['a query before a step', 'sum t.a; rename <<t,id>> k;'],
    ['a write', 'table u (k: Int key, n: Int); upsert into u {1, sum t.a};'],
    ['the condition of a write', 'delete from t r where r.a = null;'],
  ])('%s that reads what was contracted fails, and does not take nulls', async (_, statements) => {
    const { script, typed, attempt } = storedBeside();
    await script(`${T} ${statements}`);
    await typed('contract <<t,a>>');
    expect((await attempt(`${T} ${statements}`)).error).toMatch(/no field `a`|a `contract` has given up/);
  });

  test('a query in old names goes on where only another column was contracted', async () => {
    const { script, typed } = storedBeside();
    const model = 'table t (a: Int, n: Int); once { insert into t {1, 2}; } sum t.a;';
    await script(model);
    await typed(`${RENAME} contract <<t,n>>;`);
    expect(await script(model)).toEqual([1]);
  });

  test('a name that the script declares twice keeps its shape both times', async () => {
    const { script, typed } = storedBeside();
    const version = (n) =>
      `view v = sum S.t.a + ${n}; pathway P: S -> T { add <<t,x>> lambda r. r.a + ${n}; }
        schema U = union ${n === 1 ? 'S' : 'S, T'}; {v, T.t.x, sum U.t.a};`;
    const model = `${S} ${version(1)} ${version(2)}`;
    const first = await script(model);
    await typed(`evolve S { ${RENAME} }`);
    for (const _ of [1, 2]) expect(await script(model)).toEqual(first);
  });

  test('a pathway keeps its shape when only a template that it applies is edited', async () => {
    const { script, typed } = storedBeside();
    const model = (n) => `${S} template more(T) { add <<T,x>> lambda r. r.a + ${n}; }
      pathway P: S -> T { apply more(t); } pathway B: T -> Z { apply reverse P; } T.t; Z.t;`;
    await script(model(1));
    await typed(`evolve S { ${RENAME} }`);
    for (const _ of [1, 2]) expect(await script(model(2))).toEqual([[{ id: 1, a: 10, x: 12 }], [{ id: 1, a: 10 }]]);
  });

  test('the script of a warehouse from an earlier release is known by its outline', async () => {
    const model = `table t (id: Int key, a: Int); schema S { table t (id: Int key, a: Int); }
      pathway P: S -> T { add <<t,x>> lambda r. r.a; }
      schema U =
        union S, T;`;
    const { past: _, ...released } = JSON.parse(saveCatalog((await accepted(model)).catalog, (folder) => folder));
    const opened = restoreCatalog(JSON.stringify(released), (folder) => folder);
    const { catalog } = await accepted(`${RENAME} evolve S { ${RENAME} }`, { catalog: opened });
    const again = await accepted(model, { catalog });
    expect(dumpCatalog(again.catalog, () => '')).toBe(dumpCatalog(catalog, () => ''));
  });

  test('an inferred table still follows its file, but not back to before the step', async () => {
    const { script, typed, write } = storedBeside({ 'd/t.csv': 'id,a,note\n1,10,x\n', 'e/t.csv': 'id,a\n7,1\n' });
    const model = "table t from 'd/t.csv'; schema D from 'd'; schema M from 'd'; t; D.t; M.t.id;";
    await script(model);
    await typed("contract <<t,note>>; evolve D { contract <<t,note>>; } evolve M from 'e' { contract <<t,note>>; }");
    write({ 'd/t.csv': 'id,a,note,more\n1,10.5,x,y\n' });
    const rows = [{ id: 1, a: 10.5, more: 'y' }];
    expect(await script(model)).toEqual([rows, rows, [7]]);
  });
});

test('`--set` holds for its run, and then the stored let is back', async () => {
  const { attempt, typed } = storedBeside();
  const set = ['n', 'm'].map((name) => ({ name, expression: { name: `--set ${name}`, text: '2' } }));
  await typed('let n = 1');
  expect((await attempt('view v = n + m; v', set)).values).toEqual([4]);
  expect(await typed('v; n')).toEqual([4, 1]);
  expect((await attempt('m')).error).toContain('`m` is not defined');
});

test('two files may declare one name only if one includes the other', async () => {
  const { attempt } = storedBeside({
    'a.iql': 'view v = 1;',
    'b.iql': '\nview v = 2;',
    'over.iql': "include 'a.iql'; view v = 3;",
  });
  expect((await attempt("include 'a.iql'; include 'b.iql';")).error).toMatchSnapshot();
  expect((await attempt("include 'a.iql'; include 'over.iql'; v; view v = 4; v;")).values).toEqual([3, 4]);
  expect((await attempt("include 'a.iql'; drop v; include 'b.iql'; v;")).values).toEqual([2]);
});

test('`tables` and `except` choose among files, and the others are not read', async () => {
  const { script, attempt } = storedBeside({ 'd/a.csv': 'n\n1\n', 'd/b.csv': 'n\n2\n', 'd/c.json': '[{' });
  expect(await script("schema D from 'd' with (except: ['c']); system.tables.name")).toEqual([['D.a', 'D.b']]);
  expect(await script("schema D from 'd' with (tables: ['b']); system.tables.name")).toEqual([['D.b']]);
  expect((await attempt("table a from 'd/a.csv' with (tables: ['a']);")).error).toContain('only for a schema');
});

describe('a schema from files', () => {
  const FILES = { 'd/a.csv': 'n\n1\n', 'd/b.csv': 'n\n2\n' };

  test('lets go of a table whose file has gone, but of none that is declared by itself', async () => {
    const { script, typed, folder } = storedBeside(FILES);
    await script("schema D from 'd';");
    await typed("table D.own (n: Int); insert into D.own 3; table D.more from 'd/a.csv';");
    rmSync(path.join(folder, 'd/b.csv'));
    for (const choice of ['', "with (tables: ['a'])"])
      expect(await script(`schema D from 'd' ${choice}; system.tables.name; D.own.n;`)).toEqual([
        ['D.a', 'D.more', 'D.own'],
        [3],
      ]);
  });

  test.each([
    ['view v = sum D.b.n;', 'has no table `b`'],
    ['schema E { table b (n: Int); } schema U = union D, E;', 'there is no file d/b.csv'],
  ])('fails where the missing file is read: %s', async (reader, message) => {
    const { script, attempt, folder } = storedBeside(FILES);
    await script(`schema D from 'd'; ${reader}`);
    rmSync(path.join(folder, 'd/b.csv'));
    expect((await attempt(`schema D from 'd'; ${reader}`)).error).toContain(message);
  });

  test('has no rows for a tag that no longer occurs', async () => {
    const { script, write } = storedBeside({ 'm.xml': '<m><d/><e/></m>' });
    const model = "schema M from 'm.xml'; view n = size M.e; n;";
    await script(model);
    write({ 'm.xml': '<m><d/></m>' });
    expect(await script(model)).toEqual([0]);
  });

  test('reads a renamed table under its old name until the source has the new one', async () => {
    const { script, folder } = storedBeside();
    const source = new Sqlite(path.join(folder, 's.db'));
    source.exec(
      'create table c (id integer primary key); create table o (c int references c); insert into c values (1)',
    );
    const model = "schema S from 's.db'; evolve S { rename <<c>> d; } S.d.id;";
    await script(model);
    source.exec('insert into c values (2)');
    expect(await script(model)).toEqual([[1, 2]]);
    source.exec('alter table c rename to d; insert into d values (3)');
    source.close();
    expect(await script(model)).toEqual([[1, 2, 3]]);
  });
});
