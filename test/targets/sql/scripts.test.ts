import { describe, expect, onTestFinished, test } from 'vitest';
import { withPostgres } from '../../support/postgres.ts';
import { duckdb, postgres } from './engines.ts';
import { Mirror } from './mirror.ts';
import { TOUR, TOUR_CHANGES } from './tour.ts';

const SHOP = `table shops (id: Int key); table sales (id: Int key, shop: Int references shops, n: Int);
  view total = sum sales.n; view doubled = [s.n * 2 | s <- sales];`;

function testScripts(openEngine) {
  async function mirrorOf(script: string) {
    const engine = await openEngine();
    onTestFinished(() => engine.close());
    return Mirror.of(script, engine);
  }

  test('every kind of view is refreshed', async () => {
    const mirror = await mirrorOf(TOUR);
    await mirror.compare();
    for (const changes of [...TOUR_CHANGES, '']) await mirror.change(changes);
    if (mirror.engine.target === 'postgres') await mirror.engine.run('alter table "East.items" disable trigger all');
    await mirror.engine.run('delete from "East.items"');
    await expect(mirror.compare()).rejects.toThrow('East.items differs');
  });

  test('names and text stay what they are', async () => {
    const text = `x''); drop table t; -- $iql$ \\ \${a} :b`;
    const mirror = await mirrorOf(`table \`a"; b\` (\`se"lect\`: String key, \`from\`: Int);
      view \`group by\` = [(\`o'k\`: r.\`se"lect\` ++ '${text}', r.\`from\`) | r <- \`a"; b\`];`);
    await mirror.change(`insert into \`a"; b\` [{'${text}', 1}, {'two\nlines', 2}];`);
  });

  test('a table or view may have the name that an engine would give an index', async () => {
    const mirror = await mirrorOf(`table d (id: Int key, up: Int references d); table d_pkey (n: Int);
      view d_up_idx = count d + count d_pkey;`);
    await mirror.change('insert into d {1, 1}; insert into d_pkey [4];');
  });

  test('numbers meet whose scales are more than 18 apart', async () => {
    const mirror = await mirrorOf(`table t (n: Int?, cents: Decimal(2), fine: Decimal(20), finer: Decimal(25));
      view v = [{r.n < r.fine, r.n = r.fine, r.n + r.fine, r.cents >= r.finer, r.n ?? r.fine, r.fine > 1} | r <- t];
      view w = [{a.n, b.cents} | a <- t; b <- t; a.n = b.fine];`);
    await mirror.change('insert into t [{1, 1, 1.00000000000000000001, 1}, {2, 0.5, 2, 0.51}, {null, 0, -3, 0}];');
  });

  test('a refresh fails if a repaired pathway would miss a row', async () => {
    const mirror = await mirrorOf(`table t (id: Int key); pathway P: main -> D {} view v = count D.t;
      evolve main { add table u (id: Int key) = [{r.id} | r <- t]; delete table t = [{r.id} | r <- u; r.id < 9]; }`);
    await mirror.change('insert into u {1};');
    await mirror.engine.run('insert into u_changes values (9, 1)');
    await expect(mirror.engine.run(mirror.refreshSql)).rejects.toThrow(/`P` misses rows of `u`.* in the view v/);
    await mirror.engine.run('rollback').catch(() => {});
  });

  test.each([
    ['add <<t,m>> [{r.n, r.id} | r <- t]; } view v = D.t;', /has several values for one key.* in the view v/],
    [
      'delete <<t,n>> lambda r. r.id; } pathway B: D -> E { apply reverse P; } view v = sum E.t.n;',
      /deletes <<t,n>> no longer gives it back.* in the view v/,
    ],
  ])('a refresh fails if it breaks what a view assumes: %s', async (rest, message) => {
    const mirror = await mirrorOf(`table t (id: Int key, n: Int); pathway P: main -> D { ${rest}`);
    await mirror.change('insert into t [{1, 1}, {2, 2}];');
    await mirror.engine.run('insert into t_changes values (3, 1, 1)');
    await expect(mirror.engine.run(mirror.refreshSql)).rejects.toThrow(message);
    await mirror.engine.run('rollback').catch(() => {});
    await mirror.compare();
  });

  test.each([
    ['an overflow', `(2, 1, ${2n ** 62n}, 1)`, /overflow|out of range/i],
    ['an overflow of a sum', `(2, 1, ${2n ** 62n - 1n}, 1), (3, 1, ${2n ** 62n - 1n}, 1)`, /overflow|out of range/i],
    ['a row that is not there', '(1, 1, 6, -1)', /remove a row that it does not have/],
    ['a key that is not there', '(2, 1, 5, -1)', /remove a row that it does not have/],
    ['a row removed twice', '(1, 1, 5, -2)', /remove a row that it does not have/],
    ['a key that is taken', '(1, 1, 6, 1)', /key/i],
    ['a key twice', '(2, 1, 6, 2)', /key/i],
    ['a broken reference', '(2, 7, 1, 1)', /refers to a key that table shops does not have/],
  ])('%s publishes nothing, and the changes still wait', async (_, rows, message) => {
    const mirror = await mirrorOf(SHOP);
    const { engine } = mirror;
    await mirror.change('insert into shops {1}; insert into sales {1, 1, 5};');
    await engine.run(`insert into shops_changes values (2, 1); insert into sales_changes values ${rows}`);
    await expect(engine.run(mirror.refreshSql)).rejects.toThrow(message);
    await engine.run('rollback').catch(() => {});
    await mirror.compare();
    await engine.run(`delete from sales_changes; ${mirror.refreshSql}`);
    await mirror.interpret('insert into shops {2};');
    await mirror.compare();
  });

  test.each(["'NaN', null", "'-Infinity', null", "null, 'infinity'"])('%s is no change', async (cells) => {
    const { engine } = await mirrorOf('table t (f: Float?, d: Date?);');
    await engine.run("insert into t_changes values (-1.7976931348623157e308, '9999-12-31', 1), (null, null, 1)");
    await expect(engine.run(`insert into t_changes values (${cells}, 1)`)).rejects.toThrow(/check constraint/i);
  });

  test('a row that others refer to cannot be removed', async () => {
    const mirror = await mirrorOf(SHOP);
    await mirror.change('insert into shops {1}; insert into sales {1, 1, 5};');
    await mirror.engine.run('insert into shops_changes values (1, -1)');
    await expect(mirror.engine.run(mirror.refreshSql)).rejects.toThrow('refers to a key');
  });

  test('a refresh that is cut off after any step can be run again', async () => {
    const mirror = await mirrorOf(SHOP);
    await mirror.change('insert into shops {1};');
    const steps = mirror.refreshSql.split('\n\n');
    for (let done = 1; done < steps.length; done++) {
      await mirror.interpret(`upsert into sales [{1, 1, ${done}}, {${done + 1}, 1, 1}];`);
      await mirror.send();
      await mirror.engine.run(`${steps.slice(0, done).join('\n')} rollback;`);
      await mirror.change('');
    }
  });
}

describe('DuckDB', () => testScripts(duckdb));
withPostgres('PostgreSQL', (cluster) => {
  testScripts(() => postgres(cluster));

  test('a write that goes past the table of changes is refused', async () => {
    const engine = await postgres(cluster);
    onTestFinished(() => engine.close());
    const mirror = await Mirror.of(SHOP, engine);
    await mirror.change('insert into shops {1}; insert into sales {1, 1, 5};');
    for (const write of [
      'insert into sales values (2, 1, 1)',
      'update sales set n = 1',
      'delete from sales',
      'truncate sales',
    ])
      await expect(engine.run(write)).rejects.toThrow('insert the change into sales_changes');
    await mirror.change('update sales s set n = 6;');
  });
});
