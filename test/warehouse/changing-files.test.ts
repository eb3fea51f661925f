// Files that change their shape under a script. A warehouse that has lived through that must agree with a new one.
import { rmSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { open } from '../../src/index.ts';
import { project } from '../support/project.ts';

let warehouses = 0;

/** Runs the script on the lasting warehouse and on a new one, which must print the same. */
async function inBoth(site, script) {
  const old = await site.outcome(`${script} verify;`);
  const fresh = await site.outcome(`${script} verify;`, { db: `${++warehouses}.iqldb` });
  expect([old.error, fresh.error], script).toEqual([undefined, undefined]);
  expect(JSON.stringify(old.values), script).toBe(JSON.stringify(fresh.values));
  return old.values;
}

describe('steps that the files have had', () => {
  test.each(['', '(id: Int key, ...)', '(id: Int key, amt: Int?, note: String)'])('table t %s', async (columns) => {
    const site = project({ 't.csv': 'id,amt,note\n1,5,a\n' });
    let script = `table t ${columns} from 't.csv'; view total = sum t.amt; refresh;`;
    await site.value(script);
    site.write({ 't.csv': 'id,amount,note\n1,6,a\n2,,b\n' });
    script += 'rename <<t,amt>> amount;';
    expect(await inBoth(site, `${script} total;`)).toEqual([6]);
    site.write({ 't.csv': 'id,amount,vat\n1,7,2\n' });
    script += 'contract <<t,note>>; extend <<t,vat>> : Int; total; t;';
    expect(await inBoth(site, script)).toEqual([7, [{ id: 1, amount: 7, vat: 2 }]]);
    site.write({ 't.csv': 'id,extra,amount,vat\n1,x,8,2\n' });
    await inBoth(site, script);
    site.write({ 't.csv': 'id,amount,vat\n1,9,2\n' });
    await inBoth(site, script);
  });

  test('a swap, and a query before it', async () => {
    const site = project({ 't.csv': 'a,b\n5,x\n' });
    const script = "table t from 't.csv'; history h of t; sum t.a;";
    await site.value(script);
    site.write({ 't.csv': 'b,a\n6,x\n' });
    const swap = 'evolve main { rename <<t,a>> c; rename <<t,b>> a; rename <<t,c>> b; } t;';
    expect((await site.outcome(script + swap)).values).toEqual([6, [{ b: 6, a: 'x' }]]);
  });

  test('a column that the others give back', async () => {
    const site = project({ 't.csv': 'q,p,total\n2,3,6\n' });
    const script = "table t from 't.csv'; view s = sum t.total;";
    await site.value(script);
    site.write({ 't.csv': 'q,p\n2,3\n4,4\n' });
    expect(await inBoth(site, `${script} delete <<t,total>> lambda r. r.q * r.p; s;`)).toEqual([22]);
  });

  test('a column that the files have lost can still be saved, with a note', async () => {
    const site = project({ 't.csv': 'id,note\n1,a\n' });
    await site.value("table t from 't.csv';");
    site.write({ 't.csv': 'id\n2\n' });
    const { values, notes } = await site.outcome("table t from 't.csv'; t.note; contract <<t,note>>; t;");
    expect(values).toEqual([['a'], [{ id: 2 }]]);
    expect(notes).toContain('`t` is read after its new step, so the statements before that see its former rows');
  });

  test('a declaration that is edited along with its step keeps the history open', async () => {
    const site = project({ 't.jsonl': '{"id": 1, "amt": 2}' });
    await site.value("table t (id: Int key, amt: Int) from 't.jsonl'; history h of t;");
    site.write({ 't.jsonl': '{"id": 1, "amount": 2}' });
    const script = "table t (id: Int key, amount: Int) from 't.jsonl'; history h of t; rename <<t,amt>> amount;";
    expect(await inBoth(site, `${script} h.amount;`)).toEqual([[2]]);
  });

  test.each(['', '(id: Int, amt: Int)'])('files that have both names, for table t %s', async (columns) => {
    const site = project({ 't.csv': 'id,amt\n1,2\n' });
    await site.value(`table t ${columns} from 't.csv';`);
    site.write({ 't.csv': 'amount,id,amt\n3,1,2\n' });
    const script = `table t ${columns} from 't.csv'; rename <<t,amt>> amount; t;`;
    expect(await inBoth(site, script)).toEqual([[{ id: 1, amount: 3 }]]);
  });

  test.each([
    ['t.jsonl', '', { 't.jsonl': '{"id": 1, "amt": 5}\n{"id": 2, "amount": 7}' }],
    ['t.csv', '(id: Int, amt: Int?)', { 't.csv': 'id,amt,amount\n1,5,\n2,,7\n' }],
    ['*.jsonl', '(id: Int, amt: Int?)', { 'u.jsonl': '{"id": 2, "amount": 7}' }],
    ['*.csv', '(id: Int, amt: Int?)', { 'u.csv': 'id,amount\n2,7\n' }],
  ])('only the later rows of %s have the new name', async (path, columns, later) => {
    const site = project({ 't.jsonl': '{"id": 1, "amt": 5}', 't.csv': 'id,amt\n1,5\n' });
    let script = `table t ${columns} from '${path}';`;
    await site.value(script);
    site.write(later);
    script += 'rename <<t,amt>> amount;';
    for (const db of ['w.iqldb', 'new.iqldb'])
      expect(await site.error(script, { db })).toMatch("but this row has its value under 'amt'");
    expect(await inBoth(site, `${script} extend <<t,amt>> : Int; sum [r.amount ?? r.amt | r <- t];`)).toEqual([12]);
  });

  test('a file with the former name comes after the step', async () => {
    const site = project({ 'a.csv': 'id,amount,amt\n1,5,5\n2,,\n' });
    const script = "table t (id: Int, amt: Int?) from '*.csv'; rename <<t,amt>> amount; sum t.amount;";
    expect(await site.value(script)).toBe(5);
    site.write({ 'b.csv': 'id,amt\n3,7\n' });
    for (const text of ['refresh;', script]) expect(await site.error(text)).toMatch(/^b.csv:2: a step has renamed/);
  });

  test.each([
    ['rename <<t,a>> b;', '`a` is read from their `b`'],
    ['contract <<t,mistyped>>;', '`mistyped` is null until its step'],
  ])('what is assumed for `%s` is said', async (steps, assumed) => {
    const { notes } = await project({ 't.csv': 'a,b\n1,2\n' }).outcome(`table t from 't.csv'; ${steps}`);
    expect(notes).toContain(`the files of \`t\` are taken to have had its steps, so ${assumed}`);
  });

  test.each([
    'rename <<t,a>> c; rename <<t,b>> a; rename <<t,c>> b;',
    'add <<t,c>> lambda r. r.a + 1; delete <<t,a>> lambda r. r.c - 1; rename <<t,c>> a;',
  ])('a new warehouse does not guess whether the files have had `%s`', async (steps) => {
    const site = project({ 't.csv': 'a,b,later\n1,2,3\n' });
    for (const columns of ['', '(a: Int, b: Int)'])
      expect(await site.error(`table t ${columns} from 't.csv'; ${steps} t;`)).toMatch(
        'both before and after its steps',
      );
    // A later step that shows in the header settles it.
    expect(await site.value(`table t from 't.csv'; ${steps} rename <<t,earlier>> later; t.a;`)).toEqual([1]);
  });

  test('a swap that comes after the files were read with it', async () => {
    const site = project({ 't.csv': 'a,b\n1,2\n' });
    const script = "table t (a: Int, b: Int) from 't.csv'; view s = sum t.a;";
    await site.value(script);
    const swap = 'evolve main { rename <<t,a>> c; rename <<t,b>> a; rename <<t,c>> b; } s; t.a;';
    expect((await site.outcome(script + swap)).values).toEqual([2, [1]]);
  });

  test('a declaration that is edited to fit a name which passes to another column', async () => {
    const site = project({ 't.csv': 'old,price\n1,2\n' });
    const script = "table t (old: Int, price: Int) from 't.csv'; rename <<t,price>> old; rename <<t,fresh>> price; t;";
    expect(await site.value(script)).toEqual([{ old: 1, price: 2 }]);
  });

  test('files that need a declared type', async () => {
    const site = project({ 't.csv': 'code,amount\n01.02.2024,3\n' });
    const script = "table t (code: String, amt: Int) from 't.csv'; rename <<t,amt>> amount; t.amount;";
    expect(await site.value(script)).toEqual([3]);
  });

  test('a move to other files', async () => {
    const site = project({ 'a/t.csv': 'id,v\n1,2\n', 'b/t.csv': 'id,w\n1,3\n' });
    await site.value("schema A from 'a';");
    const script = "schema A from 'a'; evolve A from 'b' { rename <<t,v>> w; } A.t.w;";
    expect(await inBoth(site, script)).toEqual([[3]]);
    site.write({ 'b/t.csv': 'id,w\n1,3\n2,\n' });
    expect(await inBoth(site, script)).toEqual([[null, 3]]);
  });

  test('the tables of a folder', async () => {
    const site = project({ 'd/orders.csv': 'id,amt\n1,2\n', 'd/junk.csv': 'k\n1\n' });
    const script = "schema S from 'd'; view s = sum S.orders.amt;";
    await site.value(script);
    for (const name of ['orders', 'junk']) rmSync(site.at(`d/${name}.csv`));
    site.write({ 'd/sales.csv': 'id,amount\n1,3\n2,\n', 'd/more.csv': 'x\n7\n' });
    const steps =
      'rename <<orders,amt>> amount; rename <<orders>> sales; contract table junk; extend table more (x: Int);';
    expect(await inBoth(site, `${script} evolve S { ${steps} } s; S.more.x;`)).toEqual([3, [7]]);
  });
});

describe('a derived schema', () => {
  test('is edited along with the file of its source', async () => {
    const site = project();
    for (const [i, name] of ['amt', 'amount', 'amt'].entries()) {
      site.write({ 'o.csv': `id,${name}\n1,${i}\n` });
      const script = `table o from 'o.csv'; pathway P: main -> T { add <<o,d>> lambda r. r.${name} * 2; }
        pathway Q: T -> U { rename <<o,d>> e; } materialize U; view s = sum U.o.e; history h of s; s;`;
      expect(await inBoth(site, script)).toEqual([2 * i]);
    }
  });

  test('has members that change a type together', async () => {
    const site = project();
    const script = "schema A from 'a'; schema B from 'b'; schema U = union A, B; view v = U.t.v; v;";
    for (const values of [
      [1, 2],
      ['x', 'y'],
    ]) {
      site.write({ 'a/t.csv': `v\n${values[0]}\n`, 'b/t.csv': `v\n${values[1]}\n` });
      expect(await inBoth(site, script)).toEqual([values]);
    }
  });
});

describe('inferred columns that come, go and change their types', () => {
  const VIEWS = `view kept = [r | r <- t; r.g > 0];
    view totals = [(g, n: count r, hi: max r.id) | r <- kept; group by r.g];
    view texts = [(v, n: count r) | r <- t; let v = toString r.v; group by v];
    history h of totals;`;

  test('only the views that read them are computed again', async () => {
    const site = project({ 't.csv': 'id,g,v\n1,1,1\n2,1,2\n' });
    await site.value(`table t from 't.csv'; ${VIEWS}`);
    site.write({ 't.csv': 'id,new,g,v\n1,a,1,\n2,b,1,2\n' });
    const { notes } = await site.outcome(`table t from 't.csv'; ${VIEWS}`, { dryRun: true });
    expect(notes).toContain('give table t the columns id, new, g, v');
    expect(notes.join('\n')).toMatch(/view texts/);
    expect(notes.join('\n')).not.toMatch(/view totals|change table t/);
  });

  test('a failed run in memory leaves the columns and views as they were', async () => {
    const site = project({ 't.csv': 'id,g,v\n1,1,1\n2,1,2\n' });
    const db = await open();
    const script = `table t from '${site.at('t.csv')}'; ${VIEWS}`;
    await db.run(script);
    const before = await db.run('t; totals; texts;');
    site.write({ 't.csv': 'id,new,g,v\n1,a,1,x\n3,b,2,2\n' });
    await expect(db.run(`${script} assert false;`)).rejects.toThrow(/assert/);
    expect(await db.run('verify; t; totals; texts;')).toEqual(before);
    await db.run(`${script} verify; assert t.new = ['a', 'b'] and count totals = 2;`);
    await db.close();
  });

  test('in any sequence', async () => {
    const cell = fc.constantFrom(1, 2, 2, 2.5, null);
    const row = fc.record({ id: fc.integer({ min: 1, max: 5 }), g: fc.nat(2), v: cell, a: cell, b: cell });
    const version = fc.record({
      rows: fc.uniqueArray(row, { minLength: 1, selector: ({ id }) => id }),
      texts: fc.subarray(['v', 'a']),
      others: fc.shuffledSubarray(['a', 'b']),
    });
    const head = fc.constantFrom('', '(id: Int key, ...)');
    const property = fc.asyncProperty(
      head,
      fc.array(version, { minLength: 4, maxLength: 4 }),
      async (head, versions) => {
        const site = project();
        for (const { rows, texts, others } of versions) {
          const names = [...others, 'id', 'g', 'v'];
          site.write({
            't.csv': [
              names,
              ...rows.map((it) => names.map((name) => (texts.includes(name) ? `t${it[name]}` : it[name]))),
            ].join('\n'),
          });
          await inBoth(site, `table t ${head} from 't.csv'; ${VIEWS} t; kept; totals; texts;`);
        }
      },
    );
    await fc.assert(property, {
      seed: Number(process.env.IQL_SEED ?? 1),
      numRuns: Number(process.env.IQL_RUNS ?? 4),
      endOnFailure: true,
    });
  });
});

test('a field that a nested record gains or loses ends no row of a history', async () => {
  const first = '{"id": 1, "to": {"city": "A"}, "lines": [{"a": 1}]}\n{"id": 2, "lines": []}\n';
  const site = project({ 'e.jsonl': first });
  const script = "table e from 'e.jsonl'; history h of e; [{r.id, r.to, r.lines, r.until = null} | r <- h];";
  await site.value(script);
  site.write({ 'e.jsonl': `${first}{"id": 3, "to": {"zip": 5, "city": "B"}, "lines": [{"b": "x"}]}` });
  await site.value(script);
  site.write({ 'e.jsonl': first });
  expect(await site.value(script)).toEqual([
    [1, { city: 'A', zip: null }, [{ a: 1, b: null }], true],
    [2, null, [], true],
    [3, { city: 'B', zip: 5 }, [{ a: null, b: 'x' }], false],
  ]);
});
