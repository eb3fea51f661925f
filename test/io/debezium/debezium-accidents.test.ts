// What a connector's restarts, snapshots and substitutes do to a table, from a script's side.
import { appendFileSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../../support/folder.ts';
import { following, insert, linesOf, remove, runnerIn, update } from './debezium-log.ts';

const UNCHANGED = '__debezium_unavailable_value';
const row = (id, v = 'a') => ({ id, v });
const read = (after, snapshot?, source = {}) => ({ ...insert(after, { snapshot, ...source }), op: 'r' });
const at = (lsn, commit = null, txId = 1) => ({ txId, sequence: JSON.stringify([commit && `${commit}`, `${lsn}`]) });

const declared = (columns, options = '') =>
  `table t (${columns}) from 'e.jsonl' with (format: 'debezium'${options && `, ${options}`});`;
const keyed = (options?) => declared('id: Int key, v: String', options);
const keyless = (options?) => declared('id: Int, v: String', options);
const waiting = (options?) => `${keyed(options)} policy t (every: '1d');`;
const remote = (options?) => `remote ${keyed(options)}`;
const VIEW = 'view v = [r | r <- t];';

function session(events = []) {
  const folder = folderWith({ 'e.jsonl': linesOf(events) });
  const run = runnerIn(folder);
  const file = path.join(folder, 'e.jsonl');
  return {
    file,
    append: (...more) => appendFileSync(file, linesOf(more)),
    async run(text) {
      const { printed, errors } = await run(text);
      return errors ? errors.replace(/^.*?error: (\S*\/)?/, '').replace(/\n +(\d+ )?\|.*/g, '') : printed.trim();
    },
  };
}

/** The rows, or the error. It is the same for one reading, for one poll, and for a poll after each event. */
async function result(script, events) {
  const results = [await session(events).run(`${script} ${VIEW} v;`)];
  for (const parts of [[events], events.map((event) => [event])]) {
    const { run, append } = session();
    let error = await run(`${script} ${VIEW}`);
    for (const part of parts) {
      append(...part);
      error ||= await run('poll;');
    }
    results.push(error || (await run('refresh; v;')));
  }
  expect(results).toEqual([results[0], results[0], results[0]]);
  if (!results[0].startsWith('[')) return results[0];
  const rows = JSON.parse(results[0]).map((it) => Object.values(it).join(''));
  return rows.sort().join(' ');
}

describe('a second snapshot', () => {
  const first = [read(row(1), 'first', at(10)), read(row(2), 'last', at(10))];
  const unmarked = [read(row(1)), read(row(2)), insert(row(3))];

  test.each([
    ['of one row', [...first, read(row(1), 'last', at(20))], 3],
    ['of one row, after one of one row', [read(row(1), 'last'), read(row(1), 'last')], 2],
    ['that is incremental', [...first, read(row(1), 'incremental')], 3],
    ['that is incremental, as the first was', [read(row(1), 'incremental'), read(row(1), 'incremental')], 2],
    ['without marks', [...unmarked, read(row(1))], 4],
    ['without marks, at another position', [10, 10, 20].map((lsn, id) => read(row(id), undefined, at(lsn))), 3],
    ['without marks or positions', [5, 5, 6].map((ts_ms, i) => read(row(i % 2), undefined, { ts_ms })), 3],
    ['without marks, positions or times', [1, 2, 1, 2].map((id) => read(row(id))), 3],
    ['without marks, of one row', [10, 20].map((lsn) => read(row(1), undefined, at(lsn))), 2],
    [
      "after another table's last row",
      [read(row(1), 'true'), read({}, 'last', { table: 'u' }), read(row(1), 'true')],
      3,
    ],
  ])('%s is refused without a key, and doubles no row of a remote table', async (_, events, line) => {
    expect(await result(keyless(), events)).toMatch(new RegExp(`^e.jsonl:${line}: .*snapshot`));
    const shown = await result(remote("snapshots: 'partial'"), events);
    expect(shown).toBe(await result(keyed("snapshots: 'partial'"), events));
    expect(shown).toBe([...new Set(events.flatMap(({ after: { id } }) => (id >= 0 ? `${id}a` : [])))].sort().join(' '));
  });

  test.each([keyed, waiting, remote])('that lacks a row needs the option `snapshots` (%#)', async (table) => {
    const events = [...first, read(row(1, 'b'), 'first', at(20)), read(row(3), 'last', at(20))];
    expect(await result(table(), events)).toContain('e.jsonl:4: a second snapshot has ended here without some rows');
    expect(await result(table("snapshots: 'whole'"), events)).toBe('1b 3a');
    expect(await result(table("snapshots: 'partial'"), events)).toBe('1b 2a 3a');
    expect(await result(table(), events.toSpliced(3, 0, read(row(2), 'true', at(20))))).toBe('1b 2a 3a');
  });

  describe('that has no row of the table', () => {
    const other = (mark, lsn, table = 'u') => read(row(9), mark, { table, ...at(lsn) });
    const own = (lsn) => read(row(1), 'first', { table: 't', ...at(lsn) });
    const events = [own(10), other('last', 10), other('first', 20), other('last', 20)];

    test.each([keyed, keyless, remote])('fails until it is known to be empty or left out (%#)', async (table) => {
      const error = await result(table(), events);
      expect(error).toContain('e.jsonl:4: a second snapshot has ended here without any row of t');
      const line = /put the line (\S+) before/.exec(error)[1];
      expect(await result(table("snapshots: 'whole'"), events)).toBe(error);
      expect(await result(table(), events.toSpliced(3, 0, line))).toBe('');
      expect(await result(table("snapshots: 'partial'"), events)).toBe('1a');
    });

    test('is not seen in the snapshot of a new table, or where later events bear the rows out', async () => {
      expect(await result(keyed(), [...events.slice(0, 2), other('last', 20, 'fresh')])).toBe('1a');
      for (const later of [own(20), update(null, row(1), { table: 't', ...at(30) })])
        expect(await session([...events, later]).run(`${keyed()} count t;`)).toBe('1');
    });
  });

  test('is not seen in the equal rows of a first one that has a mark, a position or a time', async () => {
    for (const source of [at(10), { ts_ms: 5 }])
      expect(await result(keyless(), Array(2).fill(read(row(1), undefined, source)))).toBe('1a 1a');
    expect(await result(keyless(), [read(row(1), 'first'), read(row(1))])).toBe('1a 1a');
  });

  test('goes on once the option is added', async () => {
    const { run, append } = session(first);
    await run(`${keyless()} view n = count t;`);
    append(read(row(1), 'last', at(20)));
    expect(await run('poll;')).toContain("add the option `snapshots: 'whole'`");
    expect(await run(`${keyless("snapshots: 'whole'")} n;`)).toBe('1');
  });

  test.each([keyed, keyless, remote])('replaces a first one that was interrupted (%#)', async (table) => {
    const events = [read(row(7), 'first', at(5)), read(row(1), 'true', at(5)), ...first];
    expect(await result(table(), events)).toBe('1a 2a');
  });

  test.each([keyed, keyless])('and a truncation leave the rows of other schemas (%#)', async (table) => {
    const [s, z] = [
      { schema: 's', table: 't' },
      { schema: 'z', table: 't' },
    ];
    const events = [read(row(1), 'last', s), read(row(2), 'last', z), read(row(3), 'last', s)];
    expect(await result(table("snapshots: 'whole'"), events)).toBe('2a 3a');
    expect(await result(table("snapshots: 'whole'"), [...events, { op: 't', source: z }])).toBe('3a');
  });

  test('may hold a change that is streamed after it', async () => {
    const snapshot = [read(row(1), 'first', { ts_ms: 9 }), read(row(2), 'last', { ts_ms: 9 })];
    expect(await result(remote(), [...snapshot, insert(row(2), { ts_ms: 8 })])).toBe('1a 2a');
  });

  test('is not seen where the whole file comes twice, or a snapshot out of order', async () => {
    const events = [...first, insert(row(3), at(20)), update(row(1), row(1, 'b'), at(30))];
    for (const table of [keyed, keyless, remote])
      expect(await result(table(), [...events, ...events])).toBe('1b 2a 3a');
    expect(await result(keyed(), [events[1], events[2], events[0], events[3]])).toBe('1b 2a 3a');
  });
});

test('a nullable column with a default gets a note, since its nulls may be lost', async () => {
  const reportsFor = async (v) => {
    const schema = { fields: [{ field: 'after', fields: [{ field: 'v', type: 'string', ...v }] }] };
    const log = following([{ schema, payload: insert(row(1)) }]);
    await log.rows({ isFirst: true });
    return log.reports;
  };
  expect(await reportsFor({ optional: true, default: 'a' })).toEqual([expect.stringContaining("a null in 'v' of t")]);
  expect(await reportsFor({ optional: false, default: 'a' })).toEqual([]);
  expect(await reportsFor({ optional: true })).toEqual([]);
});

describe('a restart', () => {
  test.each([keyless, remote])('inside the first streamed transaction repeats no row (%#)', async (table) => {
    const sent = [insert(row(1), at(10)), insert(row(2), at(20))];
    const again = [insert(row(1), at(10, 10)), insert(row(2), at(20, 10)), insert(row(3), at(30, 10))];
    expect(await result(table(), [...sent, ...again])).toBe('1a 2a 3a');
    expect(await result(table(), [...sent, ...again.slice(1)])).toBe('1a 2a 3a');
  });

  test('is told from the equal rows of a COPY by the envelope', async () => {
    const twice = (a, b) =>
      result(
        keyless(),
        [a, b].map((it) => ({ ...insert(row(1), at(10, 5)), ...it })),
      );
    const numbered = (total_order) => ({ transaction: { total_order } });
    expect(await twice({ ts_ms: 1000 }, { ts_ms: 1001 })).toBe('1a 1a');
    expect(await twice({ ts_ms: 1000 }, { ts_ms: 9000 })).toBe('1a');
    expect(await twice(numbered(1), numbered(2))).toBe('1a 1a');
    expect(await twice(numbered(1), numbered(1))).toBe('1a');
    expect(await twice({ ...numbered(1), ts_ms: 1000 }, { ...numbered(2), ts_ms: 9000 })).toBe('1a 1a');
    expect(await twice({ ts_ms: 1, ts_us: 1001 }, { ts_ms: 1, ts_us: 1002 })).toBe('1a 1a');
    expect(await twice({ ts_ms: 1, ts_us: 1001 }, { ts_ms: 1, ts_us: 1001 })).toBe('1a');
    for (const envelope of [{}, { ts_ms: 1 }, { ts_ms: 1, ts_us: 1000 }])
      expect(await twice(envelope, envelope)).toMatch(/^e.jsonl:2: .* may be a repeat or another row/);
    expect(await result(remote(), Array(2).fill(insert(row(1), at(10, 5))))).toBe('1a');
  });

  test("of the file's writer, in the midst of a COPY, repeats no row", async () => {
    for (const envelope of [(id) => ({ ts_us: 1000 + id }), (id) => ({ transaction: { total_order: `${id}` } })]) {
      const events = [1, 2, 3, 2, 3, 4].map((id) => ({ ...insert(row(id), at(10, 5)), ...envelope(id) }));
      expect(await result(keyless(), events)).toBe('1a 2a 3a 4a');
    }
  });

  test('does not take a copy back in time', async () => {
    const events = [insert(row(1), at(10)), update(null, row(1, 'b'), at(20))];
    expect(await result(keyed(), [...events, events[0]])).toBe('1b');
  });
});

describe.each([keyed, waiting])('a truncation that the connector has skipped (%#)', (table) => {
  const sent = (lsn, more = {}) => ({ connector: 'postgresql', table: 't', ts_ms: lsn, ...at(lsn, 5, lsn), ...more });
  const before = [insert(row(1), sent(10)), insert(row(2), sent(20))];

  test.each(['a', 'b'])('fails at the first key that comes again', async (v) => {
    const events = [...before, insert(row(1, v), sent(30))];
    const error = await result(table(), events);
    expect(error).toMatch(/^e.jsonl:3: this new event inserts a key that t has already/);
    expect(await result(table(), events.toSpliced(2, 0, /the line (\S+)/.exec(error)[1]))).toBe(`1${v}`);
  });

  test('is not seen in a repeat, a change that a snapshot has, or a key that was deleted', async () => {
    expect(await result(table(), [...before, before[1], ...before])).toBe('1a 2a');
    expect(await result(table(), [read(row(1), 'last', sent(15)), ...before])).toBe('1a 2a');
    expect(await result(table(), [...before, remove(row(1), sent(30)), insert(row(1, 'b'), sent(40))])).toBe('1b 2a');
  });

  test('is seen after a snapshot, and its option lets it pass', async () => {
    const events = [read(row(1), 'last', sent(5)), insert(row(1, 'b'), sent(10))];
    expect(await result(table(), events)).toMatch(/^e.jsonl:2: this new event/);
    expect(await result(table("snapshots: 'partial'"), events)).toBe('1b');
  });

  test.each([
    ['a row that a snapshot has, whatever the clocks say', [read(row(2), 'last', sent(5)), ...before]],
    [
      'an insert that an incremental snapshot has overtaken',
      [before[0], read(row(2, 'b'), 'incremental', sent(10, { ts_ms: 25 })), before[1]],
    ],
    ['a COPY that is delivered again from its middle', [1, 2, 2].map((id) => insert(row(id), sent(10)))],
    [
      'what another MySQL server sends again',
      ['a.1', 'b.1'].flatMap((file) =>
        [1, 2].map((id) => insert(row(id), { connector: 'mysql', file, pos: id, ts_ms: id })),
      ),
    ],
    [
      "SQL Server's local time",
      [read(row(1, 'b'), 'last'), insert(row(1)), insert(row(2))].map((event, i) => ({
        ...event,
        ts_ms: 9000,
        source: { ...event.source, connector: 'sqlserver', commit_lsn: `0${i}`, ts_ms: i * 3_600_000 },
      })),
    ],
  ])('is not seen in %s', async (_, events) => {
    expect(await result(table(), events)).toBe('1a 2a');
  });
});

describe.each([
  ['PostgreSQL', (txId, lsn) => ({ connector: 'postgresql', ts_ms: txId, ...at(lsn, txId, txId) })],
  ['Oracle', (txId) => ({ connector: 'oracle', ts_ms: txId, txId: `0${txId}` })],
])('rows that share a key within a transaction of %s', (_, sourceAt) => {
  /** `1a2` moves the row `1a` to the key 2, and `2ab` changes its value. */
  const changed = (values, steps) => {
    const changes = steps.split(' ').flatMap(([id, v, to], i) => {
      const [old, source] = [row(Number(id), v), sourceAt(2, 20 + i)];
      return Number(to)
        ? [remove(old, source), insert(row(Number(to), v), source)]
        : update(old, row(old.id, to), source);
    });
    const first = [...values].map((v, i) => insert(row(i + 1, v), sourceAt(1, 10 + i)));
    return [...first, { status: 'BEGIN', id: '2' }, ...changes, { status: 'END', id: '2' }];
  };

  test.each([
    ['abc', '1a2 2b3 3c4', '2a 3b 4c'],
    ['aaa', '1a2 2a3 3a4', '2a 3a 4a'],
    ['ab', '1a2 2b1', '1b 2a'],
    ['ab', '1a2 2a5', '2b 5a'],
    ['abc', '1a3 2b3 3cx 3ay 3b1 3x2', '1b 2x 3y'],
  ])('%s after %s are %s', async (values, steps, rows) => {
    for (const table of [keyed, waiting]) expect(await result(table(), changed(values, steps))).toBe(rows);
  });
});

describe.each([keyed, waiting])('a value that is left out (%#)', (table) => {
  const moved = [remove({ id: 1 }, { txId: 2 }), 'null', insert(row(2, UNCHANGED), { txId: 2 })];
  const kept = update(null, row(1, UNCHANGED));
  test.each([
    ['follows a change of key', moved, '2big'],
    ['follows one that comes twice', [kept, ...moved, kept, ...moved], '2big'],
    ['follows one that a restart split', [kept, moved[0], kept, ...moved], '2big'],
    ['stays when the old key has been given again', [...moved, insert(row(1)), ...moved, insert(row(1))], '1a 2big'],
    ['does not bring a deleted row back', [kept, remove({ id: 1 }), kept], ''],
  ])('%s, with no positions to go by', async (_, events, rows) => {
    expect(await result(table(), [insert(row(1, 'big')), ...events])).toBe(rows);
  });

  test('is not taken from a delete in another transaction', async () => {
    const events = [insert(row(1)), remove({ id: 1 }, { txId: 1 }), moved[2]];
    expect(await result(table(), events)).toContain("e.jsonl:3: the event leaves column 'v' as it was");
  });
});

test('a change of key with a value that is left out waits under a policy', async () => {
  const { run, append } = session([insert(row(1, 'big'))]);
  await run(waiting());
  append(remove({ id: 1 }, at(10)), insert(row(2, UNCHANGED), at(10)));
  expect([await run('poll; t.id;'), await run('refresh; t;')]).toEqual(['[1]', '[{"id":2,"v":"big"}]']);
});

test('a value is found again after many deletions', async () => {
  const ids = Array.from({ length: 5000 }, (_, id) => id);
  const events = [...ids.map((id) => insert(row(id))), ...ids.map((id) => remove({ id }))];
  expect(await session([...events, update(null, row(1, UNCHANGED))]).run(`${keyed()} count t;`)).toBe('0');
});

describe.each(['', "policy t (every: '1d');"])('a key that may be a stand-in (%s)', (policy) => {
  const by = (type, options = '') => `${declared(`id: Int, k: ${type} key`, options)} ${policy}`;
  test.each([
    ['String', 'x', ''],
    ['Int', 7, 0],
    ['Bool', true, false],
    ['Date', 19753, 0],
    ['Timestamp', '2024-01-31T00:00:00Z', '1970-01-01T00:00:00.000000Z'],
    ['Decimal(2)', 'BNI=', 'AA=='],
    ['Decimal', { scale: 1, value: 'AQ==' }, { scale: 0, value: 'AA==' }],
  ])('of type %s fails unless a row has had it', async (type, k, zero) => {
    const script = by(type, "decimals: 'base64'");
    const [one, gone] = [insert({ id: 1, k }), remove({ id: 1, k: zero })];
    expect(await result(script, [one, gone])).toMatch(/^e.jsonl:2: this delete does not say which row/);
    expect(await result(script, [one, update({ id: 1, k: zero }, { id: 2, k })])).toMatch(/^e.jsonl:2: this update/);
    expect(await result(script, [insert({ id: 1, k: zero }), gone, gone])).toBe('');
  });

  test('fails where it would take the wrong row', async () => {
    const events = [insert({ id: 1, k: '' }), insert({ id: 2, k: 'x' }), remove({ id: 2, k: '' })];
    expect(await result(by('String'), events)).toMatch(/^e.jsonl:3: /);
  });

  test("may be the column's default, or a part of the key", async () => {
    const schema = { fields: [{ field: 'before', fields: [{ field: 'k', default: 'new' }] }] };
    const one = insert({ id: 1, k: 'x' });
    expect(await result(by('String'), [one, { schema, payload: remove({ id: 1, k: 'new' }) }])).toMatch(/^e.jsonl:2: /);
    const wide = `${declared('id: Int key, k: String key')} ${policy}`;
    expect(await result(wide, [one, remove({ id: 1, k: '' })])).toMatch(/^e.jsonl:2: /);
  });

  test('is real if old rows are whole, or the new row has it', async () => {
    expect(await result(by('Int', "before: 'full'"), [remove({ id: 1, k: 0 })])).toBe('');
    expect(await result(by('Int'), [update({ id: 1, k: 0 }, { id: 2, k: 0 })])).toBe('20');
  });
});

describe('units', () => {
  const times = (options) => declared('id: Int key, a: Timestamp, b: Timestamp?', options);
  const [MILLIS, MICROS, TIME] = [1706693400000, 1706693400000000, '2024-01-31T09:30:00'];
  const event = (id, a = MILLIS) => insert({ id, a, b: MICROS });

  test('one unit does not serve columns of two', async () => {
    const messages = [];
    for (const options of ["timestamps: 'micros'", "timestamps: 'millis'", "timestamps: (a: 'millis')"])
      messages.push(await result(times(options), [event(1)]));
    messages.push(await result(times("timestamps: 'micros'"), [event(1, Date.parse('9999-12-31'))]));
    for (const options of ["timestamps: (c: 'millis')", "decimals: (a: 'hex')"])
      messages.push(await session().run(times(options)));
    expect(messages.join('\n\n')).toMatchSnapshot();
  });

  test.each(['1970-01-01', '1975-06-01', '1969-01-01', '0001-01-01'])(
    'but %s in microseconds is taken',
    async (day) => {
      expect(await result(times("timestamps: 'micros'"), [event(1, Date.parse(day) * 1000)])).toContain(day);
    },
  );

  test('follow their columns through steps, and a corrected one holds for the earlier events', async () => {
    const { run, append } = session([event(1)]);
    expect(await run(`${times("timestamps: (a: 'micros', b: 'micros')")} t.a;`)).toContain('1970-01-20');
    expect(await run(`${times("timestamps: (a: 'millis', b: 'micros')")} t.a;`)).toBe(`["${TIME}"]`);
    await run('rename <<t,a>> c;');
    append(event(2));
    expect(await run('poll; distinct [{r.b, r.c} | r <- t];')).toBe(`[["${TIME}","${TIME}"]]`);
  });

  test('decimals may differ too', async () => {
    const script = declared('a: Decimal(2), b: Decimal(2)', "decimals: (a: 'text', b: 'base64')");
    expect(await session([insert({ a: '1.25', b: 'BNI=' })]).run(`${script} t;`)).toBe('[{"a":1.25,"b":12.34}]');
  });
});

test('a poll sees an edit that keeps the size and the time of the file', async () => {
  const { run, file } = session(Array.from({ length: 35 }, (_, id) => insert(row(id, 'x'.repeat(100_000)))));
  utimesSync(file, 1, 1);
  await run(keyed());
  writeFileSync(file, readFileSync(file, 'utf8').replace('"id":30', '"id":40'));
  utimesSync(file, 1, 1);
  expect(await run('poll;')).toContain('the file was rewritten');
  expect(await run('reload t; max t.id;')).toBe('40');
});
