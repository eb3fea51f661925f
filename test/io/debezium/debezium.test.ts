import { appendFileSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { INT, nullable, STRING } from '../../../src/core/typed/type.ts';
import { DebeziumLog } from '../../../src/io/logs/debezium/index.ts';
import { failureOf } from '../readers/folder.ts';
import { following, insert, linesOf, remove, update } from './debezium-log.ts';

const row = (id, v = 'a') => ({ id, v });
const UNCHANGED = '__debezium_unavailable_value';
const REMOTE = { schema: { remote: true } };
const KEYLESS = { schema: { key: [] } };

async function started(settings, events = []) {
  const log = following(events, settings);
  await log.rows();
  return log;
}

describe('a snapshot', () => {
  test('folds the history', async () => {
    const log = following([
      insert(row(9)),
      { op: 't' },
      { payload: insert(row(1)) },
      insert(row(1, 'b')),
      insert(row(2, 'long')),
      update({ id: 2 }, row(3, UNCHANGED)),
      insert(row(4)),
      remove({ id: 4, v: null }),
      remove({ id: 5 }),
      ...['null', '', '{"schema":null,"payload":null}', '{"ts_ms":1}', '{"op":"m"}'],
      insert({ x: 1 }, { table: 'other' }),
    ]);
    expect((await log.rows()).join(' ')).toBe('1,b 3,long');
  });

  test('counts the copies of a row without a key', async () => {
    const log = following([insert(row(1)), insert(row(1)), insert(row(1)), remove(row(1))], KEYLESS);
    expect((await log.rows()).join(' ')).toBe('1,a 1,a');
  });

  test.each([{}, REMOTE])('gives the rows that are asked for (%j)', async (settings) => {
    const events = [insert(row(1)), insert(row(2)), update(row(1), row(3, UNCHANGED)), update(row(2), row(0))];
    expect(await following(events, settings).rows({ keeps: ([id]) => id > 1 })).toEqual([[3, 'a']]);
  });

  test('survives many deletions', async () => {
    const ids = Array.from({ length: 10_000 }, (_, i) => i);
    const events = [...ids.map((id) => insert(row(id))), ...ids.filter((id) => id % 4000).map((id) => remove({ id }))];
    expect((await following([...events, update(null, row(4000, 'b'))]).rows()).join(' ')).toBe('0,a 4000,b 8000,a');
  });

  test('holds history to the promise only when the table is declared', async () => {
    const log = following([insert(row(1)), remove(row(1))], { only: ['insert'] });
    expect(await log.rows()).toEqual([]);
    expect(await failureOf(log.rows({ isFirst: true }))).toContain('t.jsonl:2: a delete of t breaks its promise');
  });

  test('finds tables and columns by their names', async () => {
    const events = [
      insert({ ID: 1, old: 'a' }, { schema: 's', table: 't' }),
      insert({ id: 2 }, { schema: 'z', table: 't' }),
    ];
    const columns = [
      { name: 'id', type: INT },
      { name: 'v', type: nullable(STRING), formerNames: ['Old'] },
    ];
    expect(await following(events, { schema: { name: 'S.t', columns } }).rows()).toEqual([
      [1, 'a'],
      [2, null],
    ]);
    expect(await following(events, { table: 's.t', schema: { name: 'u', columns } }).rows()).toEqual([[1, 'a']]);
  });

  test('takes a byte order mark, CRLF and a line longer than a chunk', async () => {
    const long = 'é'.repeat(400_000);
    const text = `\ufeff${linesOf([insert(row(1, long)), '', insert(row(2))])}`.replaceAll('\n', '\r\n');
    expect(await following(text).rows()).toEqual([
      [1, long],
      [2, 'a'],
    ]);
  });
});

describe('a poll', () => {
  test('groups events by txId, and stops at a limit', async () => {
    const log = await started();
    log.append(insert(row(1), { txId: 7 }), 'null', insert(row(2), { txId: 7 }), insert(row(3)), insert(row(4)));
    expect(await log.poll({ limit: 1 })).toEqual([['insert 1 a', 'insert 2 a']]);
    expect(await log.poll()).toEqual([['insert 3 a'], ['insert 4 a']]);
    expect(await log.poll()).toEqual([]);
  });

  test('waits for an END and for a line end', async () => {
    const log = following([insert(row(1)), { status: 'BEGIN', id: '7:1' }, insert(row(2), { txId: 7 })]);
    expect(await log.rows()).toEqual([[1, 'a']]);
    appendFileSync(log.file, `${linesOf([insert(row(3), { txId: 7 })])}{"status":"END","id":"7:2"}`);
    expect(await log.poll()).toEqual([]);
    log.append('');
    expect(await log.poll()).toEqual([['insert 2 a', 'insert 3 a']]);
  });

  test('stops at a snapshot', async () => {
    const log = await started();
    log.append(insert(row(1)));
    const snapshot = await new DebeziumLog(log.source, () => {}).snapshot([log.table], null, false);
    await snapshot.close();
    log.append(insert(row(2)));
    expect(await log.poll({ until: snapshot.position })).toEqual([['insert 1 a']]);
    expect(await log.poll()).toEqual([['insert 2 a']]);
  });

  test('is woken by new lines and by the signal', async () => {
    const { source, table, append } = following([]);
    const log = new DebeziumLog(source, () => {});
    await (await log.snapshot([table], null, false)).close();
    const stop = new AbortController();
    const waits = [stop.signal, new AbortController().signal].map((signal, i) =>
      log.waitForChanges(signal).then(() => i),
    );
    stop.abort();
    expect(await Promise.race(waits.toReversed())).toBe(0);
    append(insert(row(1)));
    expect(await waits[1]).toBe(1);
  });

  const many = Array.from({ length: 5000 }, (_, id) => insert(row(id)));
  test.each([
    ['cut', (text) => text.slice(0, -1)],
    ['rewritten', (text) => text.replace('"id":2500', '"id":2501')],
    ['rewritten', (text) => `${text.replace('"id":2500', '"id":2501')}null\n`],
    ['rewritten', (text) => `${text.replace('"id":1,', '"id":2,')}null\n`],
    ['rewritten', (text) => `${text.replace('"id":4999', '"id":5000')}null\n`],
  ])('notices a file that was %s (%#)', async (damage, edit) => {
    const log = await started({}, many);
    utimesSync(log.file, 1, 1);
    expect(await log.poll()).toEqual([]);
    writeFileSync(log.file, edit(readFileSync(log.file, 'utf8')));
    expect(await failureOf(log.poll())).toBe(
      `t.jsonl:5000: the file was ${damage} after it had been read to this line\n\`reload t;\` reads it from the start`,
    );
  });

  /** A watch has taken some new lines of a large file. Then the file has grown again, with an edit in its middle. */
  async function editedUnderWatch() {
    const log = following(Array.from({ length: 35 }, (_, id) => insert(row(id, 'x'.repeat(100_000)))));
    const watched = log.open();
    const grow = (text = readFileSync(log.file, 'utf8')) => {
      writeFileSync(log.file, `${text}null\n`);
      utimesSync(log.file, 1, 1);
    };
    grow();
    await log.rows();
    for (let poll = 0; poll < 5; poll++) {
      grow();
      await log.poll({}, watched);
    }
    grow(readFileSync(log.file, 'utf8').replace('"id":20', '"id":21'));
    return { log, watched, grow };
  }

  test('a poll compares all of a large file that has grown', async () => {
    const { log } = await editedUnderWatch();
    expect(await failureOf(log.poll())).toContain('the file was rewritten');
  });

  test('a watch compares a large file that keeps growing a part at a time', async () => {
    const { log, watched, grow } = await editedUnderWatch();
    for (let poll = 0; poll < 3; poll++) {
      await log.poll({}, watched);
      grow();
    }
    expect(await failureOf(log.poll({}, watched))).toContain('the file was rewritten');
  });

  test('what a watch has left is compared by the next process, or once the file rests', async () => {
    const { log, watched } = await editedUnderWatch();
    await log.poll({}, watched);
    expect(await failureOf(log.poll())).toContain('the file was rewritten');
    await watched.waitForChanges(new AbortController().signal);
    expect(await failureOf(log.poll({}, watched))).toContain('the file was rewritten');
  });
});

describe('a table that no event names', () => {
  test.each([
    [{ table: 'T' }, undefined, 'T'],
    [{ table: 'public.t' }, undefined, 'public.t'],
    [{ table: 't' }, 'public.t', 't'],
    [{ db: 'shop', schema: 'public', table: 't' }, 'shop.t', 'public.t'],
    [{ schema: 'PUBLIC', table: 't' }, 'public.t', 'PUBLIC.t'],
  ])('is refused beside events of %j, as %s', async (source, table, mended) => {
    const events = [insert(row(1), source)];
    const hint = `give the option \`table: '${mended}'\``;
    expect(await failureOf(following(events, { table }).rows())).toContain(hint);
    const log = await started({ table });
    log.append(...events);
    expect(await failureOf(log.poll())).toContain(hint);
    expect(await following(events, { table: mended }).rows()).toEqual([[1, 'a']]);
  });

  test('a like name does no harm to a table that has events', async () => {
    const log = await started({}, [insert(row(1), { table: 't' })]);
    log.append(insert(row(2), { table: 'T' }));
    expect([await log.poll(), await log.rows({ isFirst: true }), log.reports]).toEqual([[], [[1, 'a']], []]);
  });

  test.each([
    [[], undefined, []],
    [['s.u'], undefined, ["t is empty: t.jsonl has no event of 't' so far, but some of 's.u'"]],
    [['z.t'], 's.t', ["t is empty: t.jsonl has no event of 's.t' so far, but some of 'z.t'"]],
    [
      ['s.t', 'z.t'],
      undefined,
      ["t takes the events of 's.t', 'z.t' from t.jsonl; the option `table: 's.t'` would take one"],
    ],
  ])('declaring it over events of %j says what it takes', async (names, table, reports) => {
    const log = following(
      names.map((name) => insert(row(1), { schema: name[0], table: name[2] })),
      { table },
    );
    await log.rows({ isFirst: true });
    expect(log.reports).toEqual(reports);
  });
});

test('a second snapshot is refused for a table without a key, until a truncation stands before it', async () => {
  const read = (snapshot, schema = 's') => ({ ...insert(row(1), { schema, table: 't', snapshot }), op: 'r' });
  const first = [read('first'), read('last_in_data_collection'), read('first_in_data_collection', 'z')];
  const log = await started(KEYLESS, first);
  log.append(read('first'));
  const message = await failureOf(log.poll());
  expect(message).toMatchSnapshot();
  expect(await failureOf(log.rows())).toBe(message);
  writeFileSync(log.file, linesOf([...first, /\{.*\}/.exec(message)[0], read('first')]));
  // The row of the other schema stays.
  expect(await log.rows()).toHaveLength(2);
  expect(await following([...first, read('first')]).rows()).toEqual([[1, 'a']]);
});

test('a snapshot is a second one only for its own database, whatever other tables are truncated', async () => {
  const first = (db, schema = 's') => ({ ...insert(row(1), { db, schema, table: 't', snapshot: 'first' }), op: 'r' });
  expect(await following([first('x'), first('y')], KEYLESS).rows()).toHaveLength(2);
  const events = [{ ...first('x'), op: 'c' }, { op: 't', source: { db: 'x', schema: 'z', table: 't' } }, first('x')];
  expect(await failureOf(following(events, { ...KEYLESS, table: 's.t' }).rows())).toContain('a second snapshot');
});

test('a remote table with a key is read again past events that lack their old rows', async () => {
  const log = await started(REMOTE, [insert(row(1, 'long')), insert(row(2))]);
  log.append(update({ id: 1 }, row(3, UNCHANGED)), update(null, row(2, 'b')), remove({ id: 2 }));
  expect(await failureOf(log.poll())).toContain('`reload t;` gets past this event');
  expect(await log.rows({ keeps: ([id]) => id > 1 })).toEqual([[3, 'long']]);
});

describe.each([
  ['PostgreSQL', (at) => ({ sequence: JSON.stringify([null, String(at * 4)]) })],
  ['MySQL', (at) => ({ file: `bin.${999_998 + at}`, pos: 4, row: 0 })],
  ['SQL Server', (at) => ({ commit_lsn: `0000:0${at}`, change_lsn: '0000:01', event_serial_no: 1 })],
])('replays from %s', (connector, sourceAt) => {
  // Only PostgreSQL gives two inserts one position.
  const isShared = connector === 'PostgreSQL';
  test.each([
    ['1a 2b 3c 2b 3c 4d', 'abcd'],
    ['1a 1a 2b 2b', isShared ? 'aabb' : 'ab'],
    ['1a 2b 1a 2b 2b', isShared ? 'abb' : 'ab'],
    ['1a 2b 1a 1a 2b', 'ab'],
    ['1a 2b 3c 2b 1a 2b 3c', 'abc'],
    ['2a 3b 1a 1a 2c', 'abaac'],
    ['1a 3b 1a 2x 3b', 'abx'],
  ])('%s leaves %s, whole and poll by poll', async (history, left) => {
    const events = history.split(' ').map(([at, v], ts_ms) => ({ ...insert(row(1, v), sourceAt(Number(at))), ts_ms }));
    const log = await started(KEYLESS);
    let polled = '';
    for (const event of events) {
      log.append(event);
      polled += (await log.poll()).join().slice(-1);
    }
    expect(polled).toBe(left);
    expect((await log.rows()).map(([, v]) => v).sort()).toEqual([...left].sort());
  });
});

test('a position that was stored without its progress and stages goes on', async () => {
  const at = (lsn) => insert(row(lsn), { sequence: `[null,"${lsn}"]` });
  const { source, table, append } = following([at(1), at(2)], KEYLESS);
  const log = new DebeziumLog(source, () => {});
  const snapshot = await log.snapshot([table], null, false);
  await snapshot.close();
  const stored = JSON.stringify({ ...snapshot.position, progress: { furthest: ['0', '12'], wentBack: false } });
  append(at(1), at(2), at(3));
  const taken = [];
  const { position } = await log.read([table], JSON.parse(stored), {}, (changes) => taken.push(changes[0].after));
  expect(taken).toEqual([[3, 'a']]);
  append({ ...at(4), op: 'r' });
  expect((await log.read([table], position, {}, () => {})).missed).toHaveLength(1);
});

test('errors name the line and the way out', async () => {
  const postgres = { connector: 'postgresql' };
  const optional = { ...REMOTE, columns: { id: INT, v: nullable(STRING) } };
  const cases = [
    [['{"id":1}']],
    [['{"op":"x"}']],
    [['{"op":']],
    [['{"op":"c","after":{"id":1,"v":"\\ud800"}}']],
    [[`{"op":"c","after":{"id":1,"v":${'['.repeat(50_000)}${']'.repeat(50_000)}}}`]],
    [[insert(null)]],
    [[insert({ id: 1 })]],
    [[insert(row(1, null))]],
    [[insert(row(1, UNCHANGED))]],
    [[remove(null)]],
    [[update(null, row(1))], REMOTE],
    [[remove({ id: 1 })], optional],
    [[update({ id: 1, w: 1 }, row(1))], optional],
    [[remove(row(1, null))], KEYLESS],
    [[remove(row(1), postgres)], REMOTE],
    [Buffer.from('null\n"\xff"\n', 'latin1')],
    [Buffer.from('\ufeffnull\n', 'utf16le')],
    [[], { from: 't.jsonl.gz' }],
    ['{"ts_ms":1}\r{"ts_ms":2}\r'],
    [[insert(row('seven'))]],
    [[insert(row('AMg='))]],
    [[insert(row(1), { table: 7 })]],
    [[insert(row(1), { table: 'T' })]],
  ];
  const messages = [];
  for (const [events, settings] of cases)
    messages.push(await failureOf(following(events, settings).rows({ isFirst: true })));
  expect(messages.join('\n\n')).toMatchSnapshot();
  expect(await following([remove(row(1), postgres)], { ...REMOTE, before: 'full' }).rows()).toEqual([]);
});

test('an object in place of a position or of a part of the schema is no position and no such part', async () => {
  const odd = { toString: 1 };
  const sources = [{ sequence: odd }, { sequence: [odd] }, { file: 'f', pos: odd }, { commit_lsn: odd }];
  expect(
    await following(
      sources.map((source, id) => insert(row(id), source)),
      KEYLESS,
    ).rows(),
  ).toHaveLength(4);
  const fields = [
    { field: 'id', type: odd, name: 'org.apache.kafka.connect.data.Decimal', parameters: { scale: odd } },
  ];
  const log = following([{ schema: { fields: [{ field: 'after', fields }] }, payload: insert(row('AQ==')) }]);
  expect(await failureOf(log.rows())).toContain('its scale is not known');
});

test('an insert into a table without a key cannot leave a value as it was', async () => {
  expect(await failureOf(following([insert(row(1, UNCHANGED))], KEYLESS).rows())).toContain(
    'no earlier event has its value',
  );
});
