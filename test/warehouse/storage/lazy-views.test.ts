// A stored view is parsed, checked and planned only when a run needs it, and nobody can tell.

import { appendFileSync, existsSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Grammar } from '../../../grammar/script.ts';
import { locate } from '../../../src/core/diagnostics/locate.ts';
import { Plans } from '../../../src/engine/plans.ts';
import { openWarehouse } from '../../../src/warehouse/open.ts';
import { inlineScript, readScript } from '../../../src/warehouse/script-files.ts';
import { pack, unpack } from '../../../src/warehouse/storage/blob.ts';
import { forEachSeed, timeFor } from '../../property/seeds.ts';
import { folderWith, writeFiles } from '../../support/folder.ts';
import { sql, tamper } from './support.ts';

const DAY = 86_400e6;

/** All that one process shows. `file` is undefined for a warehouse in memory. */
async function run(file, scripts, { day = 0, set = {}, interpret = false } = {}) {
  const shown = { values: [], notes: [], errors: [] };
  const warehouse = await openWarehouse(file, { isForOneRun: true, interpret, now: () => day * DAY });
  try {
    await warehouse.run(
      scripts.map((it) => (path.isAbsolute(it) ? readScript(it) : inlineScript('-e', it))),
      {
        bindings: Object.entries(set).map(([name, text]) => ({ name, expression: { name: `--set ${name}`, text } })),
        print: ({ value, type }) => void shown.values.push([value, type]),
        report: (line) => shown.notes.push(line),
      },
    );
  } catch (error) {
    if (!error.diagnostics) throw error;
    shown.errors = error.diagnostics.map(locate);
  } finally {
    warehouse.close();
  }
  return shown;
}

const dropFacts = (file) => tamper(file, "delete from head where part = 'facts'");

function chain(name, least = 0) {
  return `table ${name} from '${name}.csv';
    /// The rows that count.
    view ${name}_kept = [(
      /// An amount.
      x: r.x) | r <- ${name}; r.x > ${least}];
    view ${name}_total = sum ${name}_kept.x;
    test ${name}_recent = [r | r <- ${name}_kept; r.x > day now + 100];
    blocking test ${name}_positive = ${name}_total >= 0;\n`;
}

/** Gives a function that says which of the two chains have had a view parsed or planned since its last call. */
function watchWork() {
  const [parses, plans] = [vi.spyOn(Grammar.prototype, 'read'), vi.spyOn(Plans.prototype, 'asWritten')];
  onTestFinished(() => void vi.restoreAllMocks());
  return () => {
    const words = [
      ...parses.mock.calls.flatMap(([, { tokens }]) => tokens.map(({ image }) => image)),
      ...plans.mock.calls.map(([view]) => view.name),
    ];
    vi.clearAllMocks();
    return ['a', 'b'].filter((name) => words.some((word) => word.includes(`${name}_`)));
  };
}

test.each(['model/all.iql', 'model'])('a run of %s works only on the views that it touches', async (script) => {
  const folder = folderWith({
    'model/all.iql': chain('a') + chain('b'),
    'model/a.csv': 'x\n1\n5\n',
    'model/b.csv': 'x\n7\n',
  });
  const [file, model] = ['w.iqldb', script].map((name) => path.join(folder, name));
  const touched = watchWork();
  const step = async (...scripts) => {
    const { values, errors } = await run(file, scripts);
    expect(errors).toEqual([]);
    return [touched(), ...values.map(([value]) => value)];
  };
  expect(await step(model)).toEqual([['a', 'b']]);
  expect(await step(model)).toEqual([[]]);
  expect(await step('b_total')).toEqual([['b'], 7]);
  writeFiles(folder, { 'model/all.iql': `// Lines have moved.\n${chain('a', 2)}${chain('b')}` });
  expect(await step(model, 'a_total')).toEqual([['a'], 5]);
  appendFileSync(path.join(folder, 'model/a.csv'), '6\n');
  expect(await step(model, 'a_total')).toEqual([['a'], 11]);

  // The checkpoints have kept the state of the views that they did not plan, so reading one has nothing to store.
  const commits = () => sql(file, "select hex(data) from head where part = 'commits'");
  const entries = sql(file, 'select count(distinct key) from cache');
  const before = commits();
  expect(await step('b_total; b_total')).toEqual([['b'], 7, 7]);
  expect(commits()).toBe(before);

  const stored = unpack('facts', sql(file, "select data from head where part = 'facts'")).value;
  const foreign = pack('facts', { value: ['another build', stored[1]], arrays: [] });
  for (const data of [foreign, Buffer.from('damaged'), foreign.subarray(0, 40)]) {
    tamper(file, `update head set data = x'${data.toString('hex')}' where part = 'facts'`);
    expect(await step(model, 'a_total')).toEqual([['a', 'b'], 11]);
    expect(await step(model)).toEqual([[]]);
    expect(sql(file, 'select count(distinct key) from cache')).toBe(entries);
  }
});

test.each([
  ['a comment', '/*\nview v = 1;\n*/ v;', [2]],
  ['a string', "'\nview v = 1;\n'; v;", ['\nview v = 1;\n', 2]],
  ['a block', 'once {\nview v = 1;\n} v;', [1]],
  ['a longer statement', 'view v = 1\n+ 5; v;', [6]],
  ['a statement that lacks its end', 'let x = 3 +\nview v = 1;', []],
])('the words of a stored view are not taken for it in %s', async (_, text, values) => {
  const folder = folderWith({ 'once.iql': 'once {\nview v = 1;\n}', 'm.iql': `view v = 2;\n${text}` });
  const file = path.join(folder, 'w.iqldb');
  await run(file, [path.join(folder, 'once.iql')]);
  const shown = await run(file, [path.join(folder, 'm.iql')]);
  expect(shown.values.map(([value]) => value)).toEqual(values);
  expect(shown.errors.length > 0).toBe(values.length === 0);
});

const BODIES = [
  (a) => `[r | r <- ${a}; r.x > least]`,
  (a) => `[(r.id, x: r.x * factor) | r <- ${a}]`,
  (a) => `[(r.id, x: abs (r.x - 3)) | r <- ${a}]`,
  (a) => `[(r.id, x: shifted r.x) | r <- ${a}]`,
  (a) => `[r | r <- ${a}; r.id < day now + 2]`,
  (a) => `[(\n  /// The last digit.\n  id, x: sum r.x) | r <- ${a}; group by id = r.id mod 3]`,
  (a, b) => `[(r.id, x: r.x + s.x) | r <- ${a}; s <- ${b}; s.id = r.id]`,
];
const VIEWS = ['v0', 'v1', 'v2', 'v3', 'v4', 'v5'];

/** A project, and the edits that can befall it. Every view has rows of `id` and `x`. */
function randomProject(random, folder, isFolder) {
  const digit = () => random.pick([1, 2, 3, 4, 5]);
  const viewAt = (i) => {
    const inputs = ['t', 'u', ...VIEWS.slice(0, i)];
    const body = random.pick(BODIES)(random.pick(inputs), random.pick(inputs));
    return `${random.chance(0.3) ? `/// About ${digit()}.\n` : ''}view v${i} = ${body};`;
  };
  const parts = {
    t: `table t from '${folder}/t.csv';`,
    u: 'table u (id: Int key, x: Int);',
    abs: '',
    least: 'let least = 1;',
    shifted: 'let shifted n = n + least;',
    ...Object.fromEntries(VIEWS.map((name, i) => [name, viewAt(i)])),
    small: 'test small = [r | r <- v5; r.x > 9];',
  };
  const options = { day: 0, set: { factor: '2' } };
  let [csv, rows, column] = ['id,x\n1,2\n2,5\n', 2, 'x'];
  const written = [];
  const editView = (edit) => {
    const i = random.pick([...VIEWS.keys()]);
    parts[VIEWS[i]] = edit(i);
  };
  const edits = [
    () => {},
    () => editView(viewAt),
    () => editView(viewAt),
    () => editView((i) => parts[VIEWS[i]].replace(' = ', '  = ')),
    () => editView((i) => `/// Now ${digit()}.\n${parts[VIEWS[i]]}`),
    () => (parts.least = `let least = ${digit()};`),
    () => (parts.abs = `let abs n = n + ${digit()};`),
    () => (options.set.factor = String(digit())),
    () => (options.day += digit()),
    () => (csv += `${++rows},${digit()}\n`),
    () => (csv += `${++rows},${digit()}.5\n`),
    () => written.push(`{${written.length + 1}, ${digit()}}`),
  ];
  const write = (overrides = {}) => {
    const all = Object.entries({ ...parts, ...overrides });
    const texts = isFolder ? all : [['all', all.map(([, text]) => text).join('\n')]];
    writeFiles(folder, { 't.csv': csv, ...Object.fromEntries(texts.map(([name, text]) => [`m/${name}.iql`, text])) });
    return path.join(folder, isFolder ? 'm' : 'm/all.iql');
  };
  return {
    options,
    edit: () => random.pick(edits)(),
    scripts: () => [write(), `upsert into u [${['{0, 1}', ...written]}];`],
    broken: () => [
      write(random.pick([{ least: "let least = 'a';" }, { v0: 'view v0 = [1];' }, { v1: 'view v1 = v5;' }])),
    ],
    evolve() {
      const step = `rename <<u,${column}>> ${column}x;`;
      column += 'x';
      return step;
    },
  };
}

test('random edits give what a full check does, and what a new warehouse would have', timeFor(3), () =>
  forEachSeed(3, async (random, seed) => {
    const folder = folderWith();
    const [lazy, eager] = ['lazy.iqldb', 'eager.iqldb'].map((name) => path.join(folder, name));
    const project = randomProject(random, folder, seed % 2 === 0);
    const onBoth = async (scripts) => {
      const options = { ...project.options, interpret: random.chance(0.1) };
      const shown = await run(lazy, scripts, options);
      expect(shown).toEqual(await run(eager, scripts, options));
      if (existsSync(eager)) dropFacts(eager);
      return shown;
    };
    let hasEvolved = false;
    for (let turn = 0; turn < 6; turn++) {
      project.edit();
      if (turn > 0 && random.chance(0.2)) await onBoth(project.broken());
      const scripts = project.scripts();
      const { errors } = await onBoth(random.chance(0.5) ? scripts : [scripts[0]]);
      // An edited view reads the present columns, which a new warehouse does not have.
      if (hasEvolved && errors.length > 0) return;
      expect(errors).toEqual([]);
      const reads = `${scripts[1]} ${random.pick(VIEWS)}; system.descriptions; ${turn === 5 ? `${VIEWS.join('; ')}; small; verify;` : ''}`;
      expect((await onBoth([reads])).values).toEqual(
        (await run(undefined, [scripts[0], reads], project.options)).values,
      );
      if (turn > 1 && seed % 3 === 0) hasEvolved = (await onBoth([project.evolve()])).errors.length === 0;
    }
  }),
);
