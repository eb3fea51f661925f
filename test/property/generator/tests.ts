import { showType } from '../../../src/core/typed/type.ts';
import { Catalog } from './catalog.ts';
import { render, text } from './code.ts';
import { collection } from './collections.ts';
import { comprehension } from './comprehensions.ts';
import { condition } from './conditions.ts';
import { script } from './programs.ts';
import type { Random } from './random.ts';
import type { Program, Statement, Step } from './statement.ts';
import { addition, computedWrite, freshInsert, literalWrite } from './writes.ts';

/** A blocking test may refuse any step, so nothing reads a test, and a view that is redefined keeps its type. */
export function programWithTests(random: Random): Program {
  const catalog = new Catalog(random);
  const tables = script(random.several(1, 2, () => catalog.declareTable()));
  const views = script(random.several(1, 2, () => catalog.declareView()));
  const table = () => random.pick(catalog.tables);

  const declaration = (word = random.pick(['test', 'test', 'blocking test', 'view'])): Statement => {
    const name = `c${random.between(0, 3)}`;
    for (;;) {
      const body = random.pick([comprehension, collection, condition])(catalog.scope(random.between(1, 3)));
      if (/\b[tv]\d/.test(render(body)) && render(body).length <= 500)
        return { code: text`${word} ${name} = ${body}`, declares: { kind: 'view', name } };
    }
  };
  const redefinition = () => {
    const types = () => catalog.views.map(({ body }) => showType(body.type)).join();
    const [restore, before] = [catalog.mark(), types()];
    const statement = catalog.redefineView();
    if (types() === before) return script([statement]);
    restore();
  };
  const call = () => (random.chance(0.4) && freshInsert(random, table())) || literalWrite(random, table());
  const write = () => (random.chance(0.4) && computedWrite(catalog.scope(1), table())) || call();
  const step = () =>
    random.produce<Step>([
      [6, () => script(random.several(1, 2, write))],
      [3, () => ({ through: 'library', block: 'commit', statements: random.several(1, 2, call) })],
      [3, () => script([...random.several(0, 1, write), declaration(), ...random.several(0, 1, write)])],
      [1, () => script([write(), declaration()], 'rollback')],
      [1, redefinition],
    ]);
  return [
    tables,
    views,
    ...['test', 'blocking test', 'test'].map((word) => script([declaration(word)])),
    ...catalog.tables.map((it) => script([addition(random, it, 5)])),
    ...random.several(6, 10, step),
  ];
}
