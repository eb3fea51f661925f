// Programs in which every capability meets the others, from the generators of their own tests.
import { bag, INT, nullable } from '../../../src/core/typed/type.ts';
import { ofEachElement, ofOneElement, traceQuery } from '../../core/lineage/tracing-programs.ts';
import { write } from '../../plan/adaptation/generator/programs.ts';
import { Followed } from '../../warehouse/remote/generator/followed.ts';
import { column, declaration, localTable, randomTables, type Table } from '../../warehouse/remote/generator/tables.ts';
import { textOf, Views } from '../../warehouse/remote/generator/views.ts';
import { Catalog } from '../generator/catalog.ts';
import { atom, type Code, render, text } from '../generator/code.ts';
import { comprehension } from '../generator/comprehensions.ts';
import { condition } from '../generator/conditions.ts';
import { script } from '../generator/programs.ts';
import type { Random } from '../generator/random.ts';
import type { Program, Statement, Step } from '../generator/statement.ts';
import type { Table as Writable } from '../generator/tables.ts';
import { anyTime } from '../generator/time.ts';
import { addition, computedWrite, literalWrite } from '../generator/writes.ts';

export const LOCAL_TABLES = ['t7', 't8'];
export const DESTINATION = 'marts.sqlite';
/** Keeps the names of the two generators of views apart. */
const FIRST_FREE_VIEW = 1000;

const plain = (code: string | Code): Statement => ({ code: text`${code}` });
const declaring = (name: string, code: string): Statement => ({ ...plain(code), declares: { kind: 'table', name } });
const [POLL, REFRESH] = [plain('poll'), plain('refresh')];

export function mixedProgram(random: Random): Program {
  random.readsTime = random.chance(0.4);
  return new Story(random).whole();
}

class Story {
  private readonly local: Table[];
  private readonly followed: Followed;
  /** Views made of parts, which are edited one by one. */
  private readonly views: Views;
  /** Views of any form. */
  private readonly free: Catalog;
  private copies = 0;
  private hasJoinedAttribute = false;

  constructor(private readonly random: Random) {
    const followed = randomTables(random).filter(({ storage }) => storage !== 'local');
    this.local = random.several(1, 2, (i) => localTable(random, LOCAL_TABLES[i]));
    this.views = new Views(random, this.withFollowed(followed));
    this.followed = new Followed(random, followed, this.views.lostNames);
    this.free = new Catalog(random, FIRST_FREE_VIEW);
    this.noteShapes();
  }

  /** It ends by emptying the tables, which brings out a wrong count that was hidden. */
  whole(): Program {
    const { random, followed, views, free } = this;
    const tables = this.withFollowed().map((table) => declaring(table.name, declaration(table)));
    const rows = () => this.local.map((table) => addition(random, this.writable(table), 10));
    return [
      { ...script([...tables, ...rows()]), appended: followed.filling() },
      script([...random.several(1, 3, () => views.declare()).flat(), free.declareView()]),
      ...(random.chance(0.3) ? [this.pathway()] : []),
      ...(random.chance(0.4) ? [this.histories()] : []),
      ...(random.chance(0.4) ? [this.publications()] : []),
      ...random.several(8, 12, () => this.episode()).flat(),
      script([REFRESH, plain('verify')]),
      {
        ...script([REFRESH, ...this.local.map(({ name }) => plain(`delete from ${name}`))]),
        appended: followed.emptying(),
      },
      { ...script([REFRESH, ...rows()]), appended: followed.filling() },
    ];
  }

  /**
   * A derived schema, which every later evolution has to repair, and a view of it. Where the table has a key, each row
   * of `clash` would give every key a second value of the attribute `tag`.
   */
  private pathway(): Step {
    const { random } = this;
    const { name, key } = random.pick(this.withFollowed());
    const k = key.map((_, i) => `k${i}`).join(', ');
    const tags = `[{${k}, 0} | {${k}} <- <<${name}>>] ++ [{${k}, c.n} | {${k}} <- <<${name}>>; c <- clash]`;
    this.hasJoinedAttribute = key.length > 0;
    const joined = this.hasJoinedAttribute ? `add <<${name},tag>> ${tags}; ` : '';
    return script([
      plain('table clash (n: Int)'),
      plain(`pathway P: main -> D { add <<${name},next>> lambda r. r.a + 1; ${joined}rename <<${name}>> moved; }`),
      ...(random.chance(0.6) ? [plain('materialize D')] : []),
      {
        code: text`view derived = ${atom(bag(INT), '[r | r <- D.moved; r.next > 1]')}`,
        declares: { kind: 'view', name: 'derived' },
      },
    ]);
  }

  /** They are of local rows only, since the two sides may apply the same events in different runs. */
  private histories(): Step {
    const { name } = this.random.pick(this.local);
    const view = (name: string, body: string): Statement => ({
      code: text`view ${name} = ${atom(bag(INT), body)}`,
      declares: { kind: 'view', name },
    });
    return script([
      declaring('past', `history past of ${name}`),
      view('recent', `[r.a | r <- ${name}; r.a < month now]`),
      declaring('recent_past', 'history recent_past of recent'),
      view('ended', '[(value, many: size h) | h <- recent_past; h.until <> null; group by h.value]'),
    ]);
  }

  private publications(): Step {
    const names = [this.random.pick(this.local).name, 'outgoing'];
    const { name } = this.random.pick(this.withFollowed());
    const body = atom(bag(INT), `[(a, many: size r, today: day now) | r <- ${name}; group by r.a]`);
    return script([
      { code: text`view outgoing = ${body}`, declares: { kind: 'view', name: 'outgoing' } },
      ...names.map((it) => plain(`publish ${it} to '${DESTINATION}'`)),
    ]);
  }

  private episode(): Step[] {
    return this.random.produce<Step[]>([
      [3, () => this.lagging(() => [])],
      [3, () => this.lagging(() => [this.step()])],
      [2, () => this.lagging(() => [this.step([REFRESH])])],
      [10, () => [this.step()]],
      [4, () => this.upheaval()],
      [this.random.readsTime ? 5 : 1, () => [this.jump()]],
      [this.hasJoinedAttribute ? 2 : 0, () => [this.secondValue()]],
    ]);
  }

  /** It writes, since otherwise a clock that went back would reach the histories only with the first run that does. */
  private jump(): Step {
    return { ...script([plain(`delete from ${this.local[0].name} r where false`)]), time: anyTime(this.random) };
  }

  /** The commit is refused, unless the assertion has failed before it. */
  private secondValue(): Step {
    return script([plain('assert not (empty <<D.moved>>)'), { ...plain('insert into clash [1]'), fails: true }]);
  }

  /** Events reach the logs before these steps, and are sure to be applied only after them. */
  private lagging(steps: () => Step[]): Step[] {
    const { followed } = this;
    const appended = followed.news();
    const queueing = followed.hasPolicy ? [script([POLL])] : [];
    const [first, ...rest] = [...queueing, ...steps(), script([followed.hasPolicy ? REFRESH : POLL])];
    return [{ ...first, appended }, ...rest];
  }

  /** Left to chance, so much would seldom happen to one view and a table under it. */
  private upheaval(): Step[] | undefined {
    const { random, views } = this;
    const view = random.pick(views.all);
    const { source } = random.pick(view.query.generators);
    const table = this.withFollowed().find(({ name }) => name === source.name);
    if (!table) return undefined;
    const mayLag = (statements: () => Statement[]) =>
      random.chance(0.4) ? this.lagging(() => [script(statements())]) : [script(statements())];
    const rehearsal = () => this.forgotten(() => [...this.evolution(table), ...views.redefine(view)]);
    return [
      ...(random.chance(0.25) ? [script(rehearsal(), 'rollback')] : []),
      ...mayLag(() => this.evolution(table)),
      ...mayLag(() => views.redefine(view)),
      script(this.trace(view.name) ?? [plain(view.name)]),
    ];
  }

  private step(first: Statement[] = []): Step {
    const { random } = this;
    const some = (most: number) => [...first, ...random.several(1, most, () => this.action()).flat()];
    const undone = () => this.forgotten(() => some(3));
    const table = this.writable(random.pick(this.local));
    const calls = () => random.several(1, 3, () => literalWrite(random, table));
    // Nothing is declared in the end, although the run around the `rollback` succeeds.
    const block = () => [plain('begin'), ...undone().map(({ code }) => ({ code })), plain('rollback')];
    // What a write reads must not depend on how far the logs have been followed.
    const computed = () => text`refresh; ${computedWrite(this.free.scope(1), table).code}`;
    return random.produce<Step>([
      [12, () => script(some(1))],
      [6, () => script(some(3))],
      [2, () => ({ through: 'library', block: random.pick(['commit', 'commit', 'rollback']), statements: calls() })],
      [2, () => script([plain(computed())])],
      [2, () => script(undone(), 'rollback')],
      [2, () => script([...undone(), { ...plain('assert false'), fails: true }])],
      [2, () => script([...some(1), ...block(), ...this.action()])],
    ]);
  }

  /** It cannot fail. */
  private action(): Statement[] {
    const { random, views, free, followed } = this;
    const table = random.pick(followed.tables);
    const one = (statement?: Statement) => statement && [statement];
    return random.produce<Statement[]>([
      [20, () => views.edit()],
      [6, () => one(free.redefineView())],
      [free.views.length < 2 ? 4 : 0, () => [free.declareView()]],
      [2, () => [this.test()]],
      [10, () => [write(random, this.writable(random.pick(this.local)))]],
      [6, () => this.evolution(table)],
      [4, () => this.evolution(random.pick(this.local))],
      [5, () => this.trace(random.pick(views.all).name)],
      [free.views.length > 0 ? 4 : 0, () => [plain(traceQuery(random, free))]],
      [3, () => [plain(random.pick([table.name, random.pick(views.all).name, `(${textOf(views.query())})`]))]],
      [2, () => [declaring(table.name, followed.redeclaration(table))]],
      [1, () => [plain(`reload ${table.name}`)]],
      [1, () => [plain(followed.policy(table))]],
    ]);
  }

  /** Nothing reads a test, so another of any type may take its name. */
  private test(): Statement {
    const { random, free } = this;
    const name = `check${random.between(0, 1)}`;
    const body = random.pick([comprehension, condition])(free.scope(2, []));
    return { code: text`test ${name} = ${body}`, declares: { kind: 'view', name } };
  }

  /** Stored rows also allow the steps that compute a column, and so copy the table. */
  private evolution(table: Table): Statement[] {
    const { random } = this;
    if (table.storage !== 'local' || random.chance(0.4))
      return this.evolved(table, () => this.followed.evolution(table));
    const old = random.pick(table.columns.filter(({ id, type }) => type.kind === 'int' && !table.key.includes(id)));
    const made = column(`e${this.copies++}`, nullable(INT));
    const added = `add <<${table.name},${made.name}>> lambda r. r.${old.name} + 1;`;
    const deletes = old.id !== 'a' && random.chance(0.6);
    const deleted = deletes ? ` delete <<${table.name},${old.name}>> lambda r. r.${made.name} - 1;` : '';
    return this.evolved(table, () => {
      table.columns = [...table.columns.filter((it) => !deletes || it !== old), made];
      if (deletes) this.views.lostNames.add(old.name);
      return `evolve main { ${added}${deleted} }`;
    });
  }

  /** The texts of free views cannot be mended, so those that read the table stay as they are from now on. */
  private evolved({ name }: Table, evolve: () => string): Statement[] {
    const statement = plain(evolve());
    if (this.free.views.some(({ body }) => render(body).includes(name))) this.free.views = [];
    this.noteShapes(name);
    return [statement];
  }

  private trace(name: string): Statement[] | undefined {
    const { random, views } = this;
    if (views.all.find((it) => it.name === name).query.shape === 'scalar') return undefined;
    const view = atom(bag(INT), name);
    return [plain(random.pick([text`trace ${name}`, ofOneElement(random, view), ofEachElement(view)]))];
  }

  /** For statements that are to be undone. */
  private forgotten(make: () => Statement[]): Statement[] {
    const { views, followed, free } = this;
    const restoreFree = free.mark();
    const copies = [views, followed, ...this.withFollowed()].map((part) => [part, { ...part }]);
    const statements = make();
    restoreFree();
    for (const [part, copy] of copies) Object.assign(part, copy);
    return statements;
  }

  private withFollowed(followed = this.followed.tables): Table[] {
    return [...followed, ...this.local];
  }

  private writable({ name }: Table): Writable {
    return this.free.tables.find((it) => it.name === name);
  }

  private noteShapes(changed?: string): void {
    this.free.tables = this.withFollowed().map((table) => {
      if (changed && table.name !== changed) return this.writable(table);
      const columns = table.columns.map(({ id, name, type }) => ({ name, type, isKey: table.key.includes(id) }));
      return { name: table.name, columns, written: [] };
    });
  }
}
