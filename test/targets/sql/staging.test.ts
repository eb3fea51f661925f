import { describe, expect, onTestFinished, test } from 'vitest';
import { forEachSeed } from '../../property/seeds.ts';
import { withPostgres } from '../../support/postgres.ts';
import { run } from '../../support/run.ts';
import { duckdb, postgres } from './engines.ts';
import { differences } from './expressions-check.ts';
import { compiled, Mirror } from './mirror.ts';
import { listOfTexts, momentText, numberText } from './spellings.ts';

const PATTERNS = ['%a %d %b %Y %I:%M:%S.%f %p', '%A, %B %d, %y', '%Y-%j %H%M%z', '%y%j%I%p', '%j|%m|%a', '%z'];

async function opened(open) {
  const engine = await open();
  onTestFinished(() => engine.close());
  return engine;
}

function agreesWithTheInterpreter(open) {
  const agree = async (type, values, expressions) =>
    expect(await differences(await opened(open), { a: [type, values] }, expressions)).toEqual([]);

  test('numbers in any spelling', () =>
    forEachSeed(1, (random) =>
      agree('String', listOfTexts(random.several(400, 400, () => numberText(random))), [
        'toInt a',
        'toFloat a',
        'round 4 (toDecimal a)',
      ]),
    ));

  test('moments in any spelling', () =>
    forEachSeed(1, (random) =>
      agree('String', listOfTexts(random.several(600, 600, () => momentText(random))), ['timestamp a']),
    ));

  test('patterns', async () => {
    const moments = [
      '0001-01-01T00:00:00.5',
      '1969-12-31T12:59:59.000009',
      '2024-12-31T23:04:05',
      '9999-03-09T09:00:00',
    ];
    const written = PATTERNS.map((it) => `formatDate '${it}' a`);
    await agree('Timestamp', `map timestamp ${listOfTexts(moments)}`, [
      ...written,
      "monthsBetween a (date '2024-02-29')",
    ]);
    const texts = [
      ...['tue 5 MAR 2024 4:30:00.25 pm', 'Wed 05 Mar 2024 04:30:00.0 PM', 'Tue 05 Mar 2024 00:30:00.1234567 AM'],
      ...[
        'Tue 05 Mar 2024 12:30:00.1234567 AM',
        'Tuesday, March 5, 24',
        'Wednesday, December 31, 69',
        'Monday, Mar 4, 24',
      ],
      ...[
        '2024-366 1030-05:30',
        '2023-366 1030Z',
        '2024-0 1030Z',
        '9999-365 2330-01',
        '9999-999 0000z',
        '0001-1 0000+0001',
      ],
      ...['2406012AM', '2406013PM', '32|2|Mon', '32|1|Mon', '+0545', '+24', ''],
    ];
    await agree(
      'String',
      listOfTexts(texts),
      PATTERNS.map((it) => `parseDate '${it}' a`),
    );
  });

  test('views of quantiles, a date spine, unpivoted rows and records in another order', async () => {
    const quantiles = (xs) => ['0', '0.25', '0.5', '0.9', '1'].map((p) => `quantile ${p} ${xs}`);
    const mirror = await Mirror.of(
      `table t (id: Int key, n: Int?, price: Decimal(2), day: Date?);
       view groups = [{odd, ${quantiles('r.n')}, quantile 0.333 r.price} | r <- t; group by odd = r.id mod 2];
       view running = [{w.row.id, ${quantiles('w.before.n')}, quantile 0.75 (takeLast 3 w.upto).price} | w <- windows (sort t)];
       view months = [{m, size [r | r <- t; startOf 'month' r.day = m]} | m <- dateRange 'month' (min t.day) (max t.day)];
       view weeks = [{r.id, d} | r <- t; d <- dateRange 'week' r.day (date '2024-03-20')];
       view long = [{r.id, u.name, u.value} | r <- t; u <- unpivot (r.n, r.price)];
       view spine = dateRange 'quarter' (min t.day) (max t.day);
       view both = [(r.id, r.n) | r <- t] ++ [(r.n, r.id) | r <- t];`,
      await opened(open),
    );
    await mirror.change(`insert into t [{1, 4, 1.10, date '2024-01-31'}, {2, null, 0.07, null}, {3, -9, 5, date '2024-04-01'},
      {4, 4, 2.50, date '2023-12-31'}, {5, 100, 0.01, null}, {7, 4, 9.99, null}];`);
    await mirror.change('delete from t r where r.id = 4; update t r set n = 1 where r.id = 2;');
    expect([...mirror.comparedWithRows].sort().join()).toBe('both,groups,long,months,running,spine,t,weeks');
  });
}

describe('on DuckDB', () => agreesWithTheInterpreter(duckdb));
withPostgres('on PostgreSQL', (cluster) => agreesWithTheInterpreter(() => postgres(cluster)));

test('a quantile of Floats is refused', async () => {
  const script = 'table t (f: Float); view v = quantile 0.9 t.f;';
  await expect(compiled(script, 'duckdb')).rejects.toThrow('`quantile` of `Float`s cannot be translated');
});

test("the results are those of DuckDB's own functions", async () => {
  const engine = await opened(duckdb);
  const format = '%y %b %B %a %A %j %I %p %f';
  const full = '%a %d %B %Y %I:%M:%S.%f %p %z';
  await forEachSeed(20, async (random) => {
    const moment = () =>
      new Date(random.between(-2e4, 4e4) * 86_400_000 + random.between(0, 86_399_999)).toISOString().slice(0, -1);
    const [a, b] = [moment(), moment()].sort();
    const [xs, p] = [random.several(1, 12, () => random.between(-20, 20)), random.between(0, 100) / 100];
    const unit = random.pick(['week', 'month', 'quarter', 'year']);
    const [[quantile, text, ...theirs]] = await engine.rows(`select
      (select quantile_cont(x, ${p}::double) from unnest([${xs}]) as xs(x)), strftime(a, '${full.slice(0, -2)}-03:30'),
      date_diff('month', a, b), strftime(a, '${format}'),
      generate_series(date_trunc('${unit}', a), date_trunc('${unit}', b), interval 1 ${unit})::date[],
      strftime(make_timestamp(epoch_us(strptime(strftime(a, '${full.slice(0, -2)}-03:30'), '${full}'))), '%Y-%m-%d %H:%M:%S.%f')
      from (select timestamp '${a}' as a, timestamp '${b}' as b)`);
    const [own, ...ours] = JSON.parse(
      await run(`let a = timestamp '${a}'; let b = timestamp '${b}';
        {quantile ${p} [${xs}], toString (monthsBetween a b), formatDate '${format}' a, dateRange '${unit}' a b,
          formatDate '%Y-%m-%d %H:%M:%S.%f' (parseDate '${full}' '${text}')}`),
    );
    expect(own).toBeCloseTo(Number(quantile), 10);
    expect(ours).toEqual(theirs);
  });
});
