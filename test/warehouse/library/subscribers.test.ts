import { expect, onTestFinished, test, vi } from 'vitest';
import { inBothModes, listen } from '../../support/library.ts';

const NUMBERS = 'table t (n: Int); insert into t [1, 2]; view v = t.n; view total = sum t.n';

inBothModes((opened) => {
  test('subscribers hear net changes, and a single value leave and enter', async () => {
    const db = await opened(NUMBERS);
    const [v, total] = [listen(db, 'v'), listen(db, 'total')];
    await db.run('insert into t [5, 5, 6]; delete from t r where r.n = 6 or r.n = 1');
    expect(v()).toEqual([
      [1, -1],
      [5, 2],
    ]);
    expect(total()).toEqual([
      [3, -1],
      [12, 1],
    ]);
    db.table('t').insert({ n: 0 });
    expect([total(), db.view('total').value()]).toEqual([[], 12]);
  });

  test('subscribers get each row in its JavaScript form, whatever they did to the rows before it', async () => {
    const db = await opened(
      'table t (id: Int key, __proto__: Decimal(2)?, day: Date, parts: {Decimal(1), Int}); view v = t; view w = [{r.day, r.id} | r <- t]',
    );
    const [heard, pairs] = [[], listen(db, 'w')];
    db.view('v').subscribe((row, weight) => {
      heard.push(JSON.stringify([row, weight]));
      row.day = row.parts[0] = 'changed';
    });
    const amounts = [null, '-0.05', '42949672.96', '0.00', '900719925474099312.34'];
    const rows = Array.from({ length: 200 }, (_, id) => ({
      id,
      ['__proto__']: id < amounts.length ? amounts[id] : `${id}.50`,
      day: `${1900 + id}-02-03`,
      parts: [`${id}.5`, id],
    }));
    for (const row of rows) db.table('t').insert(row);
    for (const row of rows) db.table('t').delete(row);
    const changes = [1, -1].flatMap((weight) => rows.map((row) => [row, weight]));
    expect(heard).toEqual(changes.map((change) => JSON.stringify(change)));
    expect(pairs()).toEqual(expect.arrayContaining(changes.map(([{ day, id }, weight]) => [[day, id], weight])));
  });

  test.each([
    '[{k, count r} | r <- t; group by r.k]',
    '[count r | r <- t; group by r.k]',
    '[{r.k, r.k mod 2} | r <- t]',
    '[best | r <- t; group by r.k; best <- take 2 [{x.k, x.id} | x <- r; order by x.id]]',
  ])('a commit that changes many rows of %s tells of each element once', async (definition) => {
    const db = await opened(`table t (id: Int key, k: Int); view v = ${definition}`);
    const [t, view, heard] = [db.table('t'), db.view('v'), listen(db, 'v')];
    const weighted = (rows, weight) => rows.map((row) => [row, weight]);
    for (const [round, reads] of [false, false, true, true].entries()) {
      const before = view.value();
      db.transaction(() => {
        for (let i = 0; i < 90; i++) {
          t.insert({ id: -90 * round - i, k: i % 30 });
          if (reads) view.value();
        }
      });
      const net = new Map();
      for (const [row, weight] of [...weighted(before, -1), ...weighted(view.value(), 1)])
        net.set(JSON.stringify(row), (net.get(JSON.stringify(row)) ?? 0) + weight);
      const told = heard().map(([row, weight]) => [JSON.stringify(row), weight]);
      expect(told.sort()).toEqual([...net].filter(([, weight]) => weight !== 0).sort());
    }
  });

  test('a commit is checked again once a blocking test has been declared', async () => {
    const db = await opened(NUMBERS);
    const heard = listen(db, 'v');
    db.table('t').insert({ n: 3 });
    await db.run('blocking test small = [r | r <- t; r.n > 9]');
    expect(() => db.table('t').insert({ n: 10 })).toThrow('the blocking test `small` fails');
    expect(heard()).toEqual([[3, 1]]);
  });

  test.each([new Error('mine'), Object.create(null)])(
    'a subscriber that throws undoes and stops nothing',
    async (thrown) => {
      const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
      onTestFinished(() => warn.mockRestore());
      const db = await opened(NUMBERS);
      db.view('v').subscribe(() => {
        throw thrown;
      });
      const heard = listen(db, 'v');
      db.table('t').insert({ n: 3 });
      await db.run('insert into t 4');
      expect(heard()).toEqual([
        [3, 1],
        [4, 1],
      ]);
      expect(warn).toHaveBeenCalledTimes(2);
    },
  );

  test("a subscriber's own writes are heard in the order of their commits", async () => {
    const db = await opened(NUMBERS);
    const heard = [];
    db.view('v').subscribe((n) => n > 7 && db.table('t').insert({ n: n - 1 }));
    db.view('v').subscribe((n) => heard.push(n));
    await db.run('insert into t 9');
    expect(heard).toEqual([9, 8, 7]);
  });

  test('stopping takes effect at once, and a later subscriber starts afresh', async () => {
    const db = await opened(NUMBERS);
    const subscriber = vi.fn(() => stop());
    const stop = db.view('v').subscribe(subscriber);
    await db.run('insert into t [3, 4]');
    db.table('t').insert({ n: 5 });
    const heard = listen(db, 'v');
    stop();
    db.table('t').insert({ n: 6 });
    expect(subscriber).toHaveBeenCalledTimes(1);
    expect(heard()).toEqual([[6, 1]]);
  });

  test('subscribers stay through redefinition and drop', async () => {
    const db = await opened(NUMBERS);
    const heard = listen(db, 'v');
    await db.run('insert into t 3; view v = [r.n | r <- t; r.n > 1]; insert into t [0, 4]');
    expect(heard()).toEqual([
      [1, -1],
      [3, 1],
      [4, 1],
    ]);
    await db.run('delete from t r where r.n > 2; drop v');
    expect(heard()).toEqual([
      [2, -1],
      [3, -1],
      [4, -1],
    ]);
    await db.run('view v = toString (size t)');
    expect(heard()).toEqual([['3', 1]]);
    db.table('t').insert({ n: 9 });
    expect(heard()).toEqual([
      ['3', -1],
      ['4', 1],
    ]);
  });
});

inBothModes((opened) => {
  test('subscribers hear only net changes, however often a transaction reads the view or is undone', async () => {
    const db = await opened(`
      table t (id: Int key, day: Date, at: Timestamp?, amount: Decimal(2), share: Float, exact: Decimal);
      view sums = [(day, total: sum r.amount, last: max r.at) | r <- t; group by r.day];
      view kinds = [{r.day, r.share, r.exact} | r <- t]`);
    const [table, sums, kinds] = [db.table('t'), listen(db, 'sums'), listen(db, 'kinds')];
    const [day, at] = ['0001-01-01', '9999-12-31T23:59:59.999999'];
    const row = (id: number, amount: string) => ({ id, day, at, amount, share: 1e300, exact: '0.125' });
    const sum = (total: string, weight: number) => [{ day, total, last: at }, weight];
    const kind = (weight: number) => [[day, 1e300, '0.125'], weight];
    table.insert(row(1, '1.00'));
    expect([sums(), kinds()]).toEqual([[sum('1.00', 1)], [kind(1)]]);
    table.insert([row(2, '2.00'), row(3, '900719925474099312.34')]);
    expect([sums(), kinds()]).toEqual([[sum('1.00', -1), sum('900719925474099315.34', 1)], [kind(2)]]);
    const wander = () => {
      table.delete({ id: 3 });
      db.view('sums').value();
      table.insert(row(4, '-4.00'));
    };
    const undone = () => {
      wander();
      throw new Error('undone');
    };
    expect(() => db.transaction(undone)).toThrow('undone');
    table.upsert(row(1, '1.00'));
    expect([sums(), kinds()]).toEqual([[], []]);
    db.transaction(wander);
    expect([sums(), kinds()]).toEqual([[sum('900719925474099315.34', -1), sum('-1.00', 1)], []]);
    await db.run(
      'delete from t r where r.id = 4; view sums = [(day, total: sum r.amount, last: min r.at) | r <- t; group by r.day]',
    );
    expect([sums(), kinds()]).toEqual([[sum('-1.00', -1), sum('3.00', 1)], [kind(-1)]]);
  });
});
