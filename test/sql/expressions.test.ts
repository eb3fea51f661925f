import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connect } from '../../src/cluster/hive.ts';
import { configure } from '../../src/cluster/session.ts';
import { withPostgres } from '../support/postgres.ts';
import { duckdb, postgres } from './engines.ts';
import { CASES, TRANSCENDENTAL } from './expressions-cases.ts';
import { differences } from './expressions-check.ts';

const nearly = (a, b) => a === b || (a !== null && b !== null && Math.abs(a - b) <= Math.abs(a) * 1e-15);

function agreesWithTheInterpreter(open, timeout?: number) {
  const on = {};
  beforeAll(async () => void Object.assign(on, await open()), timeout);
  afterAll(() => on.close());

  test.each(Object.entries(CASES))(
    '%s',
    async (_, [columns, expressions]) => {
      expect(await differences(on, columns, expressions)).toEqual([]);
    },
    timeout,
  );

  test(
    'exp, ln and pow',
    async () => {
      expect(await differences(on, ...TRANSCENDENTAL, nearly)).toEqual([]);
    },
    timeout,
  );

  test.each([
    ['Int', '9223372036854775807', 'a + 1'],
    ['Int', '9223372036854775807', 'a * a'],
    ['Int', '-9223372036854775808', 'a div (-1)'],
    ['Int', '-9223372036854775808', 'abs a'],
    ['Decimal(2)', `${'9'.repeat(36)}.99`, 'a + 0.01'],
    ['Decimal(2)', `${'9'.repeat(18)}.99`, 'a * a'],
    ['Decimal(2)', `${'9'.repeat(36)}.99`, 'round 3 a'],
    ['Decimal(2)', `${'9'.repeat(19)}.99`, 'floor a'],
    ['Decimal(2)', `${'9'.repeat(19)}.99`, 'ceil a'],
    ['Decimal(2)', `${'9'.repeat(19)}.99`, 'toInt a'],
    ['Float', '1e19', 'floor a'],
    ['Float', '1e37', 'round 2 a'],
    ['String', "'9223372036854775808'", 'toInt a'],
  ])(
    'an overflow is an error: %s %s, %s',
    async (type, value, expression) => {
      const result = differences(on, { a: [type, `[${value}]`] }, [expression]);
      await expect(result).rejects.toThrow(
        /overflow|out of range|failed to cast|could not (cast|convert)|cannot be (represented|cast)/i,
      );
    },
    timeout,
  );
}

describe('on DuckDB', () => agreesWithTheInterpreter(duckdb));

withPostgres('on PostgreSQL', (cluster) => agreesWithTheInterpreter(() => postgres(cluster)));

describe.runIf(process.env.IQL_SPARK)('on Spark', () => {
  agreesWithTheInterpreter(async () => {
    const connection = await connect(process.env.IQL_SPARK);
    await configure(connection);
    return {
      target: 'spark',
      run: (sql) => connection.run(sql),
      rows: (sql) => connection.rows(sql),
      close: () => connection.close(),
    };
  }, 120_000);
});
