import { connect, createServer } from 'node:net';
import { afterEach, expect, test, vi } from 'vitest';
import {
  BOOL,
  DATE,
  decimal,
  FLOAT,
  INT,
  list,
  nullable,
  record,
  STRING,
  TIMESTAMP,
} from '../../../src/core/typed/type.ts';
import { FIRST_DAY, LAST_DAY } from '../../../src/core/values/calendar.ts';
import { BigDecimal } from '../../../src/core/values/value.ts';
import { openDestination } from '../../../src/io/destinations/index.ts';
import { describePostgresSchema } from '../../../src/io/logs/postgres/index.ts';
import { PASSWORD } from '../../support/cluster.mjs';
import { withPostgres } from '../../support/postgres.ts';

const TARGET = { path: 'MARTS', env: true, options: {} };
const tableOf = (name, types, key = null, more = {}) => ({
  name,
  columns: Object.entries(types).map(([name, type]) => ({ name, type })),
  key,
  overwrite: false,
  ...more,
});
const once = (...rows) => rows.map((cells) => [cells, 1]);
const upTo = (count, cells) => Array.from({ length: count }, (_, i) => [cells(i), 1]);

withPostgres('PostgreSQL as a destination', (cluster) => {
  const cleanups = [];
  afterEach(async () => {
    for (const cleanup of cleanups.splice(0)) await cleanup();
    vi.unstubAllEnvs();
  });

  async function session(database?) {
    const client = await cluster.connect(database);
    cleanups.push(() => client.end());
    return async (text) => [await client.query({ text, rowMode: 'array' })].flat().at(-1).rows;
  }

  /** Writes one table at a time, and counts its marks up as a publisher would. */
  async function writer(url = cluster.url()) {
    vi.stubEnv('MARTS', url);
    const destination = await openDestination(TARGET);
    cleanups.push(() => destination.close());
    const [marks, notes] = [new Map(), []];
    const write = (isWhole) => async (table, rows) => {
      const from = marks.get(table.name) ?? null;
      const to = isWhole || rows.length > 0 ? String(Number(from) + 1) : from;
      const stale = await destination.write([{ table, from, to, isWhole, rows }], (line) => notes.push(line));
      marks.set(table.name, stale.length > 0 ? stale[0].mark : to);
      return stale;
    };
    return { destination, notes, whole: write(true), change: write(false) };
  }

  async function refused(promise) {
    const { message, hint } = await promise.then(() => expect.unreachable(), Object);
    expect(message + hint).not.toContain(PASSWORD);
    return `${message}; ${hint}`;
  }

  const typesIn = (name) =>
    `select attname, format_type(atttypid, atttypmod) || case when attnotnull then '' else '?' end
      from pg_attribute where attrelid = '${name}'::regclass and attnum > 0 and not attisdropped order by attnum`;
  const keyOf = (name) =>
    `select pg_get_constraintdef(oid) from pg_constraint where conrelid = '${name}'::regclass and contype = 'p'`;

  test('every type is exact, by COPY and by statement, and finds its row again without a key', async () => {
    const [sql, { whole, change }] = [await session(), await writer()];
    const nested = record(['n', 'tags'], [INT, list(STRING)]);
    const types = { i: INT, d: decimal(2), e: decimal(null), f: FLOAT, s: nullable(STRING), b: BOOL };
    const table = tableOf('kinds', { ...types, day: DATE, at: TIMESTAMP, nested });
    const text = 'a\t\\N\n\\.\r\'"$$;--😀';
    const rows = once(
      [-(2n ** 63n), 1050, new BigDecimal(-15n, 40), 5e-324, text, true, FIRST_DAY, -1, [10n ** 30n, [text]]],
      [2n ** 63n - 1n, -1, new BigDecimal(7n, 0), 0.1 + 0.2, null, false, LAST_DAY, 253402300799999999n, [0, []]],
    );
    const read = () =>
      sql(`select i, d, e, f, s, b, day::text, at::text, nested ->> 'n', nested -> 'tags' from kinds order by i`);
    const tiny = `-0.${'15'.padStart(40, '0')}`;
    const expected = [
      ['-9223372036854775808', '10.50', tiny, 5e-324, text, true, '0001-01-01', '1969-12-31 23:59:59.999999'],
      ['9223372036854775807', '-0.01', '7', 0.1 + 0.2, null, false, '9999-12-31', '9999-12-31 23:59:59.999999'],
    ].map((cells, i) => [...cells, ...(i === 0 ? [String(10n ** 30n), [text]] : ['0', []])]);
    await whole(table, rows);
    expect(await read()).toEqual(expected);
    const leaving = rows.map(([cells]) => [cells, -1]);
    expect([await change(table, leaving), await read()]).toEqual([[], []]);
    expect([await change(table, rows), await read()]).toEqual([[], expected]);
    expect((await sql(typesIn('kinds'))).map(([, type]) => type).join()).toBe(
      'bigint,numeric(38,2),numeric,double precision,text?,boolean,date,timestamp without time zone,jsonb',
    );
  });

  test.each([
    ['a key', [0], INT],
    ['a key that may be null', [0], nullable(INT)],
    ['no key', null, INT],
  ])('with %s, only changed rows are written, and no change scans the table', async (name, key, type) => {
    const [sql, { whole, change, destination }] = [await session(), await writer()];
    const table = tableOf(name, { id: type, n: INT }, key);
    await whole(
      table,
      upTo(3000, (i) => [i, 0]),
    );
    await whole(
      table,
      upTo(3000, (i) => [i + 1, i === 5 ? 1 : 0]),
    );
    expect(await sql(`select count(*) from "${name}" group by xmin::text order by 1`)).toEqual([['2'], ['2998']]);
    const scans = async () => {
      await destination.close();
      const others = 'select from pg_stat_activity where pid <> pg_backend_pid() and client_port is not null';
      await expect.poll(() => sql(others)).toEqual([]);
      return sql(
        `select pg_stat_force_next_flush(); select seq_scan from pg_stat_user_tables where relname = '${name}'`,
      );
    };
    await scans();
    const before = await scans();
    expect(
      await change(table, [
        [[1, 0], -1],
        [[1, 7], 1],
        [[2, 0], -1],
        [[0, 9], 1],
      ]),
    ).toEqual([]);
    const many = upTo(600, (i) => [i + 100, 0]).flatMap(([[id]]) => [
      [[id, 0], -1],
      [[id, 2], 1],
    ]);
    expect(await change(table, many)).toEqual([]);
    expect(await scans()).toEqual(before);
    expect(await sql(`select count(*), sum(n) from "${name}"`)).toEqual([['3000', '1217']]);
    expect(await sql(keyOf(`"${name}"`))).toEqual(name === 'a key' ? [['PRIMARY KEY (id)']] : []);
  });

  test('copies and nulls come and go one by one, though all tables are replicated', async () => {
    const [sql, { whole, change }] = [await session(), await writer()];
    await sql('create publication everything for all tables');
    const table = tableOf('copies', { s: nullable(STRING) });
    const counts = () => sql('select s, count(*)::int from copies group by s order by s');
    await whole(table, [
      [[null], 3],
      [[''], 2],
    ]);
    await change(table, [
      [[null], -2],
      [[''], 2],
    ]);
    expect(await counts()).toEqual([
      ['', 4],
      [null, 1],
    ]);
    await whole(table, [
      [[null], 2],
      [[''], 1],
    ]);
    expect(await counts()).toEqual([
      ['', 1],
      [null, 2],
    ]);
    await whole(tableOf('copies', { s: STRING }, [0]), once(['a']));
    await whole(tableOf('copies', { s: INT }, [0]), once([1]));
    expect(await counts()).toEqual([['1', 1]]);
    await sql('drop publication everything');
  });

  test('a number or a key that outgrows its column or index is still published', async () => {
    const [sql, { whole, change, notes }] = [await session(), await writer()];
    const table = tableOf('grown', { k: STRING, n: INT, d: decimal(1) }, [0]);
    const long = Array.from({ length: 3000 }, (_, i) => (i * 7919) % 10007).join();
    await whole(table, once(['a', 1, 1]));
    const rows = once(['a', 1, 1], [long, 2n ** 63n, 10n ** 38n]);
    expect(await change(table, rows.slice(1))).toEqual([{ name: 'grown', mark: '1' }]);
    await whole(table, rows);
    expect(await sql('select n, d from grown order by n')).toEqual([
      ['1', '0.1'],
      [String(2n ** 63n), `${10n ** 37n}.0`],
    ]);
    expect(notes).toHaveLength(3);
    expect(await change(table, [[rows[1][0], -1]])).toEqual([]);
    expect(await sql('select k from grown')).toEqual([['a']]);
  });

  test('a redefinition keeps grants, views and comments, or says what is in the way', async () => {
    const [sql, { whole, change }] = [await session(), await writer()];
    const first = tableOf('marts.revenue', { id: INT, n: INT, old: BOOL }, [0], { description: "It's \\ one" });
    await whole(first, once([1, 2, true]));
    await sql(`create role analyst; grant select on marts.revenue to analyst;
      create view report as select id from marts.revenue; comment on column marts.revenue.id is 'theirs'`);
    expect(await change(first, [])).toEqual([]);
    const comments = `select obj_description(t), col_description(t, 1), col_description(t, 2) from to_regclass('marts.revenue') t`;
    expect(await sql(comments)).toEqual([["It's \\ one", 'theirs', null]]);
    const second = tableOf('marts.revenue', { id: INT, n: STRING, city: STRING }, [2]);
    second.columns[1].description = 'A note';
    expect(await change(second, [])).toEqual([{ name: 'marts.revenue', mark: '1' }]);
    await whole(second, once([1, 'x', 'Oslo'], [1, 'y', 'Bergen']));
    expect(await sql(typesIn('marts.revenue'))).toEqual([
      ['id', 'bigint'],
      ['n', 'text'],
      ['city', 'text'],
    ]);
    expect(await sql(keyOf('marts.revenue'))).toEqual([['PRIMARY KEY (city)']]);
    expect(await sql(comments)).toEqual([[null, 'theirs', 'A note']]);
    const granted = "select has_table_privilege('analyst', 'marts.revenue', 'select'), count(*) from report";
    expect(await sql(granted)).toEqual([[true, '2']]);
    for (const types of [{ n: STRING }, { id: STRING }])
      expect(await refused(whole(tableOf('marts.revenue', types), once(['z'])))).toMatch(
        /view report depends on.*drop/,
      );
    expect(await sql(granted)).toEqual([[true, '2']]);
  });

  test.each([
    'insert into t values (9, 9)',
    'update t set n = 0',
    'set session_replication_role = replica; delete from t',
    'truncate t',
    'drop table t',
    'drop schema others cascade',
    'drop table iql_publications; delete from t',
    'drop function iql_note_change cascade; delete from t',
    'alter table t rename to moved',
    'alter table t add extra int not null default 1',
    'alter table t drop n; alter table t add n bigint not null default 0',
    'alter table t alter n type bigint using 0',
    'alter table t alter n type text',
    'alter table t set unlogged',
    'alter table t drop constraint t_pkey; insert into t select * from t',
    'alter table t disable trigger all; delete from t; alter table t enable always trigger iql_note_change',
  ])('this is found out and repaired: %s', async (statements) => {
    const [sql, { whole, change }] = [await session(), await writer()];
    const [table, rows] = [tableOf('others.t', { id: INT, n: INT }, [0]), once([1, 2], [3, 4])];
    await sql('drop schema if exists others cascade; set search_path = others');
    await whole(table, rows);
    await sql(statements);
    expect(await change(table, [])).toHaveLength(1);
    expect([await whole(table, rows), await change(table, [])]).toEqual([[], []]);
    expect(await sql('select * from t order by id')).toEqual([
      ['1', '2'],
      ['3', '4'],
    ]);
    await sql('delete from t');
    expect(await change(table, once([5, 6]))).toMatchObject([{ wasChanged: true }]);
  });

  test.each([
    ['is new', null, { id: INT, n: INT }, [1, 5]],
    ['has a column of another type', { id: INT, n: INT }, { id: INT, n: STRING }, [1, '5']],
    ['has a wider column', { id: INT, n: INT }, { id: INT, n: INT }, [1, 10n ** 30n]],
    ['has a new column', { id: INT, m: INT }, { id: INT, n: INT, m: INT }, [1, 5, 6]],
  ])('a transaction that began earlier sees all of a table that %s', async (name, former, types, row) => {
    const [reader, { whole }] = [await session(), await writer()];
    if (former) await whole(tableOf(name, former, [0]), once([1, 4]));
    await reader('begin isolation level repeatable read; select 1');
    await whole(tableOf(name, types, [0]), once(row));
    expect(await reader(`select ${Object.keys(types)} from "${name}"`)).toEqual([row.map(String)]);
  });

  test.each([
    ['gained', { id: INT, m: INT, n: INT }, [1, 4, 5]],
    ['retyped', { id: INT, m: STRING }, [1, 'four']],
  ])('it does so too where foreign keys refer to the table, and they stay: %s', async (name, types, row) => {
    const [sql, reader, { whole, change }] = [await session(), await session(), await writer()];
    await whole(tableOf(name, { id: INT, m: INT }, [0]), once([1, 4], [2, 4]));
    await sql(`create schema "${name} s"; set search_path = "${name} s", public;
      create table "a;b" (id bigint constraint "k'1" references ${name} on delete cascade);
      comment on constraint "k'1" on "a;b" is 'it''s mine';
      create table parts (id bigint references ${name} deferrable initially deferred) partition by list (id);
      create table part partition of parts default;
      create table loose (id bigint); insert into loose values (9);
      alter table loose add foreign key (id) references ${name} not valid;
      insert into "a;b" values (1), (2); insert into parts values (1)`);
    const keys = `select conname, conrelid, pg_get_constraintdef(oid), obj_description(oid) from pg_constraint
      where confrelid = '${name}'::regclass order by 1, 2`;
    const before = await sql(keys);
    await reader('begin isolation level repeatable read; select 1');
    const table = tableOf(name, types, [0]);
    await whole(table, once(row));
    expect(await reader(`select * from ${name}`)).toEqual([row.map(String)]);
    expect([await sql(keys), await sql('select * from "a;b"')]).toEqual([before, [['1']]]);
    expect(await change(table, once(row.with(0, 3)))).toEqual([]);
  });

  test("another user's foreign key keeps a table from gaining a column, until it is dropped", async () => {
    const sql = await session();
    await sql(`create role publisher login password '${PASSWORD}'; create schema lent authorization publisher`);
    const { whole } = await writer(Object.assign(new URL(cluster.url()), { username: 'publisher' }).href);
    await whole(tableOf('lent.t', { id: INT }, [0]), once([1]));
    await sql('create table lent.child (id bigint constraint mine references lent.t)');
    const widen = () => whole(tableOf('lent.t', { id: INT, n: INT }, [0]), once([1, 5]));
    expect(await refused(widen())).toMatch(/key 'mine' of another user's table 'lent.child'.*drop that key/);
    await sql('alter table lent.child drop constraint mine');
    await widen();
    expect(await sql('select * from lent.t')).toEqual([['1', '5']]);
  });

  test("only iql's own tables are written to, unless it may overwrite, and none is taken in as a source", async () => {
    await cluster.sql('create database both_ways');
    const [sql, { whole }] = [await session('both_ways'), await writer(cluster.url('both_ways'))];
    await sql(`create table theirs (id int generated always as identity primary key, x text); insert into theirs (x) values ('a');
      create view seen as select 1; create table orders (id int primary key); create publication iql_0123456789abcdef for table orders`);
    const write = (name, overwrite) => whole(tableOf(name, { id: INT }, [0], { overwrite }), once([7]));
    expect(await refused(write('theirs', false))).toMatch(/did not make it.*overwrite: true/);
    expect(await refused(write('seen', true))).toMatch(/not an ordinary table/);
    expect(await refused(write('orders', true))).toMatch(/follows as a source/);
    expect(await sql('select * from theirs')).toEqual([[1, 'a']]);
    await write('theirs', true);
    expect(await sql('select * from theirs')).toEqual([['7']]);
    expect((await describePostgresSchema(TARGET)).map(({ name }) => name)).toEqual(['orders']);
    await sql('drop table theirs; create table theirs (x int)');
    expect(await refused(write('theirs', false))).toMatch(/did not make it/);
  });

  test('hostile names stay names, and what PostgreSQL would change is refused', async () => {
    const [sql, { whole, change }] = [await session(), await writer()];
    const hostile = `a"; drop table x; --'\\ $$ %s`;
    const quoted = `"${hostile.replaceAll('"', '""')}"`;
    for (const key of [[0], null]) {
      const table = tableOf(
        `${quoted}.${hostile}`,
        { [hostile]: STRING, copies: INT, place: INT, t: INT, s: INT },
        key,
      );
      await whole(table, once([hostile, 1, 2, 3, 4]));
      await change(table, [
        [[hostile, 1, 2, 3, 4], -1],
        [[hostile, 2, 2, 3, 4], 1],
      ]);
      expect(await sql(`select ${quoted}, copies from ${quoted}.${quoted}`)).toEqual([[hostile, '2']]);
      await sql(`delete from ${quoted}.${quoted}`);
      expect(await change(table, [])).toMatchObject([{ wasChanged: true }]);
    }
    const write = (name, types, ...cells) => refused(whole(tableOf(name, types), once(cells)));
    expect(await write('é'.repeat(32), { a: INT }, 1)).toMatch(/more than 63 bytes/);
    expect(await write('t', { ['x'.repeat(64)]: INT }, 1)).toMatch(/more than 63 bytes/);
    expect(await write('t', { xmin: INT }, 1)).toMatch(/keeps the column name xmin/);
    expect(await write('t', { a: STRING }, 'x\0')).toMatch(/column 'a' of 't' has the character U\+0000/);
    expect(await write('t', { a: list(STRING) }, ['\ud800'])).toMatch(/half of a surrogate pair/);
  });

  test('of two publishers one writes, and a stale table holds back the others', async () => {
    const [sql, one, two] = [await session(), await writer(), await writer()];
    const [a, b] = ['race.a', 'race.b'].map((name) => tableOf(name, { n: INT }));
    const winners = async (write) => (await Promise.all([one, two].map(write))).filter((it) => it.length === 0).length;
    expect(await winners((it) => it.whole(a, once([1])))).toBe(1);
    expect(await winners((it) => it.change(a, once([2])))).toBe(1);
    const writes = [a, b].map((table) => ({ table, from: '2', to: '3', isWhole: false, rows: once([3]) }));
    expect(await one.destination.write(writes, () => {})).toEqual([{ name: 'race.b', mark: null }]);
    expect(await sql('select n from race.a order by n')).toEqual([['1'], ['2']]);
  });

  /** Stands between iql and the server. `meddle` sees what iql sends, and may cut the line or silence it. */
  async function proxy(meddle) {
    const sockets = [];
    const server = createServer((near) => {
      const far = connect(cluster.port, '127.0.0.1');
      for (const socket of [near, far]) sockets.push(socket.on('error', () => {}));
      far.pipe(near);
      near.on('data', (bytes) => meddle(String(bytes), near, far) || far.write(bytes));
    });
    await new Promise((done) => server.listen(0, '127.0.0.1', done));
    cleanups.push(() => server.close() && sockets.map((it) => it.destroy()));
    return cluster.url().replace(`:${cluster.port}/`, `:${server.address().port}/`);
  }

  test('a change is one round trip, unless the table is not as it should be', async () => {
    let trips = 0;
    const [sql, { whole, change }] = [await session(), await writer(await proxy(() => void trips++))];
    const table = tableOf('quick', { n: INT }, [0]);
    await whole(table, []);
    await change(table, once([1]));
    trips = 0;
    expect([await change(table, once([2])), trips]).toEqual([[], 1]);
    expect(await change(table, [[[7], -1]])).toEqual([{ name: 'quick', mark: '3' }]);
    await sql('alter table quick add extra int');
    expect(await change(table, once([3]))).toEqual([{ name: 'quick', mark: '3', wasChanged: true }]);
    expect(await sql('select n from quick order by n')).toEqual([['1'], ['2']]);
  });

  test('a commit whose answer is lost counts once', async () => {
    let cuts = 0;
    const url = await proxy((text, near, far) => {
      if (text.includes('COMMIT\0') && cuts-- > 0)
        far
          .unpipe(near)
          .resume()
          .once('data', () => near.destroy());
    });
    const [sql, { whole, change }] = [await session(), await writer(url)];
    const table = tableOf('doubt', { n: INT });
    await whole(table, []);
    for (const n of [1, 2]) {
      cuts = 1;
      expect([await change(table, once([n])), cuts]).toEqual([[], 0]);
    }
    expect(await sql('select n from doubt order by n')).toEqual([['1'], ['2']]);
  });

  test('a server that is silent or locked is reported within seconds, and then caught up', async () => {
    let isSilent = false;
    const [sql, silent] = [await session(), await writer(await proxy(() => isSilent))];
    const [a, b] = ['silent', 'locked'].map((name) => tableOf(name, { n: INT }));
    await silent.whole(a, []);
    const locked = await writer();
    await locked.whole(b, []);
    await sql('begin; lock locked');
    isSilent = true;
    const changes = () => [silent.change(a, once([1])), locked.change(b, once([1]))];
    const [first, second] = await Promise.all(changes().map(refused));
    expect(first).toMatch(/does not answer/);
    expect(second).toMatch(/holds a lock.*pg_locks/);
    await sql('rollback');
    expect(await Promise.all(changes())).toEqual([[], []]);
  }, 20_000);

  test('a server that denies, is read-only, full or away is reported with the way out', async () => {
    const sql = await session();
    await sql(`create role guest login password '${PASSWORD}'; create schema theirs`);
    const table = tableOf('theirs.t', { n: INT });
    const guest = await writer(cluster.url('postgres', 'guest'));
    expect(await refused(guest.whole(table, []))).toMatch(/permission denied.*GRANT USAGE, CREATE ON SCHEMA "theirs"/);
    await sql('grant usage, create on schema theirs to guest; alter role guest set default_transaction_read_only = on');
    expect(await refused(guest.whole(table, []))).toMatch(/read-only.*primary/);
    await sql('alter role guest reset all');
    await guest.whole(table, []);
    await sql(`create function full_up() returns trigger language plpgsql as 'begin raise disk_full; end';
      create trigger full_up before insert on theirs.t execute function full_up()`);
    expect(await refused(guest.change(table, once([1])))).toMatch(/make room/);
    await sql('drop function full_up cascade');
    await cluster.stop();
    expect(await refused(guest.change(table, once([1])))).toMatch(/env 'MARTS': no server is listening/);
    await cluster.start();
    expect(await guest.change(table, once([1]))).toEqual([]);
  });
});
