import { text } from '../../../property/generator/code.ts';
import { datum } from '../../../property/generator/literals.ts';
import { script } from '../../../property/generator/programs.ts';
import type { Random } from '../../../property/generator/random.ts';
import type { Program, Statement, Step } from '../../../property/generator/statement.ts';
import type { Table } from '../../../property/generator/tables.ts';
import { addition, literalWrite } from '../../../property/generator/writes.ts';
import { Declarations } from './declarations.ts';

/** Views under edits and writes. It ends by emptying the tables, which brings out a wrong count that was hidden. */
export function editingProgram(random: Random): Program {
  const declared = new Declarations(random);
  const { tables } = declared;
  const start = script([...declared.declareTables(), ...tables.map((table) => addition(random, table, 15))]);
  const views = random.several(1, 3, () => declared.declareView(false)).flat();
  const first = script([...views, ...(declared.declarePathway() ?? [])]);
  const changes = random.several(6, 12, () => step(random, declared));
  const halved = script(tables.map(({ name }) => ({ code: text`delete from ${name} r where r.id mod 2 = 0` })));
  const emptied = tables.map(({ name }) => script([{ code: text`delete from ${name}` }]));
  const refilled = script(tables.map((table) => addition(random, table, 4)));
  return [start, first, ...changes, halved, ...emptied, refilled];
}

/** Most edits are runs of their own, since within a run the state of an earlier definition is simply used again. */
function step(random: Random, declared: Declarations): Step {
  const writes = (least: number) => random.several(least, 2, () => write(random, random.pick(declared.tables)));
  const read = () => (random.chance(0.4) ? [{ code: text`${random.pick(declared.viewNames)}` }] : []);
  const edit = () =>
    random.produce<Statement[]>([
      [12, () => declared.editView()],
      [3, () => declared.editThreshold()],
      [12, () => declared.declarePathway()],
      [declared.viewNames.length < 5 ? 3 : 0, () => declared.declareView(random.chance(0.7))],
    ]);
  const mixed = () => [...writes(0), ...edit(), ...read(), ...writes(0), ...(random.chance(0.25) ? edit() : [])];
  const undone = () => {
    const restore = declared.mark();
    const statements = mixed();
    restore();
    // Nothing is declared in the end, even if the run around the `rollback` succeeds.
    return statements.map(({ code }) => ({ code }));
  };
  return random.produce<Step>([
    [12, () => script(edit())],
    [5, () => script(mixed())],
    [6, () => script(writes(1))],
    [1, () => script(undone(), 'rollback')],
    [2, () => script([...undone(), { code: text`assert size t0 < 0`, fails: true }])],
    [2, () => script([...writes(0), { code: text`begin` }, ...undone(), { code: text`rollback` }, ...mixed()])],
  ]);
}

/** It cannot fail. */
export function write(random: Random, table: Table): Statement {
  const settable = table.columns.filter(({ isKey }) => !isKey);
  if (settable.length === 0 || random.chance(0.75)) return literalWrite(random, table);
  const { name, type } = random.pick(settable);
  const where = `r.${table.columns[0].name} mod 3 = ${random.between(0, 2)}`;
  return { code: text`update ${table.name} r set ${name} = ${datum(random, type).source} where ${where}` };
}
