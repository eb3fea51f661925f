import { Catalog } from './catalog.ts';
import { text } from './code.ts';
import type { Random } from './random.ts';
import type { Program, Statement, Step } from './statement.ts';
import { addition, computedWrite, freshInsert, literalWrite, repeatedKey } from './writes.ts';

/** Tables, then their first rows and some views in either order, then changes of every kind. */
export function program(random: Random): Program {
  const catalog = new Catalog(random);
  const tables = script(random.several(1, 3, () => catalog.declareTable()));
  const rows = script(catalog.tables.map((table) => addition(random, table, 7)));
  const lets = random.chance(0.15) ? [catalog.declareLet()] : [];
  const views = script([...lets, ...random.several(2, 4, () => catalog.declareView())]);
  const changes = random.several(6, 12, () => new StepWriter(random, catalog).step());
  return [tables, ...(random.chance(0.5) ? [rows, views] : [views, rows]), ...changes];
}

export function script(statements: Statement[], block: Step['block'] = null): Step {
  return { through: 'script', block, statements };
}

/** A step that declares something either surely succeeds or is surely undone, so the catalog always knows what exists. */
class StepWriter {
  constructor(
    private readonly random: Random,
    private readonly catalog: Catalog,
  ) {}

  step(): Step {
    const { random } = this;
    return random.produce<Step>([
      [
        10,
        () =>
          script(
            random.several(1, 3, () => this.write()),
            random.chance(0.1) ? 'commit' : null,
          ),
      ],
      [4, () => this.libraryStep()],
      [4, () => script([...this.sureWrites(), this.declaration(), ...this.sureWrites()])],
      [2, () => script(this.undone(), 'rollback')],
      [2, () => script([...this.undone(), this.failure()])],
      [1, () => this.innerRollback()],
    ]);
  }

  private get table() {
    return this.random.pick(this.catalog.tables);
  }

  private write(): Statement {
    const { random, catalog } = this;
    return random.produce<Statement>([
      [5, () => literalWrite(random, this.table)],
      [2, () => freshInsert(random, this.table)],
      [6, () => computedWrite(catalog.scope(random.between(0, 2)), this.table)],
      [1, () => this.read()],
    ]);
  }

  private sureWrites(): Statement[] {
    return this.random.several(0, 1, () => literalWrite(this.random, this.table));
  }

  /** Makes the engine bring a view up to date in the middle of a run. */
  private read(): Statement | undefined {
    const { views } = this.catalog;
    return views.length > 0 ? { code: text`${this.random.pick(views).name}` } : undefined;
  }

  private declaration(): Statement {
    const { catalog } = this;
    return this.random.produce<Statement>([
      [catalog.views.length < 5 ? 4 : 0, () => catalog.declareView()],
      [8, () => catalog.redefineView()],
      [2, () => catalog.drop()],
      [1, () => catalog.declareTable()],
    ]);
  }

  /** Statements that the catalog forgets again. */
  private undone(): Statement[] {
    const restore = this.catalog.mark();
    const statements = this.random.several(1, 4, () =>
      this.random.produce<Statement>([
        [6, () => this.write()],
        [2, () => this.read()],
        [1, () => this.declaration()],
      ]),
    );
    restore();
    return statements;
  }

  /** On the first table, the only one that no earlier statement of its step can have dropped. */
  private failure(): Statement {
    const [first] = this.catalog.tables;
    const failedAssert = { code: text`assert size ${first.name} < 0`, fails: true };
    return (this.random.chance(0.5) && repeatedKey(this.random, first)) || failedAssert;
  }

  /** A rollback must keep the writes that came before its `begin` in the same run. */
  private innerRollback(): Step {
    const undone = this.random.several(1, 2, () => this.write());
    const block = [{ code: text`begin` }, ...undone, { code: text`rollback` }];
    return script([this.write(), ...block, ...this.sureWrites()]);
  }

  private libraryStep(): Step {
    const { random } = this;
    const call = () => (random.chance(0.25) && freshInsert(random, this.table)) || literalWrite(random, this.table);
    if (random.chance(0.35)) return { through: 'library', block: null, statements: [call()] };
    const failure = random.chance(0.15) && repeatedKey(random, this.table);
    const statements = [...random.several(1, 4, call), ...(failure ? [failure] : [])];
    return { through: 'library', block: random.chance(0.15) ? 'rollback' : 'commit', statements };
  }
}
