import { expect, test, vi } from 'vitest';
import { interpret } from '../../../src/core/interpreter/interpret.ts';
import { query } from '../../../src/core/lineage/missing/search.ts';
import { bindTo } from '../../../src/core/lineage/want.ts';
import { constant } from '../../../src/core/typed/build.ts';
import { samePresentType } from '../../../src/core/typed/join.ts';
import { rowType } from '../../../src/core/typed/schema.ts';
import { bag, isCollection, showName } from '../../../src/core/typed/type.ts';
import { same } from '../../../src/core/values/value.ts';
import { Database } from '../../../src/warehouse/database/database.ts';
import { checkPrograms, timeFor } from '../../property/check.ts';
import { Catalog } from '../../property/generator/catalog.ts';
import { render, text } from '../../property/generator/code.ts';
import { literal } from '../../property/generator/literals.ts';
import { script } from '../../property/generator/programs.ts';
import { isScalar } from '../../property/generator/types.ts';
import { addition } from '../../property/generator/writes.ts';
import { programScript } from '../../property/script.ts';
import { hasUsualSeeds } from '../../property/seeds.ts';
import { Subject } from '../../property/subject.ts';
import { change } from './tracing-programs.ts';

const RUNS = 12;

/** Tables, rows and views, and then questions about each view, before and after a change. */
function questioningProgram(random) {
  const catalog = new Catalog(random);
  const tables = script(random.several(1, 3, () => catalog.declareTable()));
  const rows = script(catalog.tables.map((table) => addition(random, table, 10)));
  const views = script(random.several(2, 4, () => catalog.declareView()));
  const questions = () => catalog.views.flatMap((view) => random.several(1, 2, () => question(random, view)).flat());
  return [tables, rows, views, ...questions(), change(random, catalog), ...questions()];
}

/** It asks for literals, and now and then for a value that some row has. */
function question(random, { name, body: { type } }) {
  if (!isCollection(type)) return [];
  const { element } = type;
  const fields =
    element.kind === 'struct'
      ? element.fields.map((type, i) => ({ label: element.names?.[i] ?? `column${i + 1}`, type, i }))
      : [{ label: 'value', type: element, i: 0 }];
  const partOf = ({ label, i }) => {
    if (element.kind !== 'struct') return `head ${name}`;
    if (element.names) return `(head ${name}).${label}`;
    return `let {${fields.map((_, j) => (i === j ? 'it' : '_')).join(', ')}} = head ${name} in it`;
  };
  const asked = [...new Set(random.several(1, 2, () => random.pick(fields)))];
  const values = asked.map(
    (it) => `${it.label}: ${random.chance(0.2) || !isScalar(it.type) ? partOf(it) : render(literal(random, it.type))}`,
  );
  return [script([{ code: text`explain missing ${name} (${values.join(', ')})` }])];
}

const everyReason = (reasons) => reasons.flatMap((reason) => [reason, ...everyReason(reason.below ?? [])]);

/** Checks an answer by the interpreter, which takes only the tables' rows from the warehouse. */
function check(database, collection, { row, fields }, { found, near, reasons }, kinds) {
  const read = (source) => (source.kind === 'view' ? meaning(source.view.definition) : database.value(source));
  const meaning = (expr) => interpret(expr, read);
  const given = (variables, values, expr) =>
    meaning(
      query(
        variables.map((it, i) => bindTo(it, constant(it.type, values[i]))),
        expr,
      ),
    )[0];

  const hasValues = (element) => fields.every(({ own, value }) => same(given([row], [element], own), meaning(value)));
  expect(found.count).toBe((meaning(collection) ?? []).filter(hasValues).length);
  expect(reasons.length > 0 || near !== null).toBe(found.count === 0);
  if (found.count > 0) kinds.add('found');
  for (const reason of everyReason(reasons)) {
    kinds.add(reason.kind);
    if (reason.rows) expect(reason.rows.count).toBeGreaterThan(0);
    const table = database.declarations.tables.get(
      reason.source ?? (reason.sources?.length === 1 && reason.sources[0]),
    );
    const { columns, rows = [] } = reason.rows ?? reason.values ?? {};
    const places = table && columns.map(({ name }) => table.columns.findIndex((it) => showName(it.name) === name));
    const isStored = (shown) =>
      database
        .value({ kind: 'table', type: tableType(table), table, numbered: false })
        .some((stored) => places.every((at, i) => at < 0 || same(stored[at], shown[i])));
    if (table && reason.kind !== 'lack') expect(rows.every(isStored)).toBe(true);
    const isPlain =
      table && places.every((at, i) => at >= 0 && samePresentType(table.columns[at].type, columns[i].type));
    if (isPlain && reason.kind === 'lack') expect(rows.some(isStored)).toBe(false);
    if (reason.kind !== 'condition') continue;
    const { condition, variables, bindings } = reason.refutation;
    const refuted = database.value(bindings);
    expect(refuted.length).toBeGreaterThanOrEqual(reason.rows.count);
    for (const values of refuted) expect(given(variables, values, condition)).not.toBe(true);
  }
}

const tableType = (table) => bag(rowType(table));

test('what `explain missing` says of random views is what the interpreter finds', timeFor(RUNS), async () => {
  const kinds = new Set();
  const { whyMissing } = Database.prototype;
  let failure: unknown;
  const spy = vi.spyOn(Database.prototype, 'whyMissing').mockImplementation(function (collection, asked) {
    const answer = whyMissing.call(this, collection, asked);
    try {
      check(this, collection, asked, answer, kinds);
    } catch (error) {
      failure = error;
    }
    return answer;
  });
  await checkPrograms(RUNS, questioningProgram, async ({ program, isShrunk }) => {
    const engine = await Subject.open(false);
    failure = undefined;
    for (const [i, step] of program.entries()) {
      const outcome = await engine.perform(step).catch((error) => ({ error, isFault: true }));
      const isQuestion = render(step.statements[0]?.code ?? text``).startsWith('explain');
      if ('isFault' in outcome || (isQuestion && 'error' in outcome && !isShrunk)) failure ??= outcome.error;
      if (failure)
        throw new Error(`${programScript(program.slice(0, i + 1), new Set())}\n${failure}`, { cause: failure });
    }
  }).finally(() => spy.mockRestore());
  if (hasUsualSeeds) expect([...kinds]).toEqual(expect.arrayContaining(['found', 'condition', 'lack', 'value']));
});
