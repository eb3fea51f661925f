import { edited, mended, newQuery } from '../../../plan/adaptation/generator/edits.ts';
import { Parts, type Stock } from '../../../plan/adaptation/generator/parts.ts';
import { columnsOf, definitionOf, type Generator, type Query } from '../../../plan/adaptation/generator/query.ts';
import { render, text } from '../../../property/generator/code.ts';
import type { Random } from '../../../property/generator/random.ts';
import type { Statement } from '../../../property/generator/statement.ts';
import { isScalar } from '../../../property/generator/types.ts';
import type { Reference, Table } from './tables.ts';

export interface View {
  readonly name: string;
  readonly query: Query;
  readonly isTraceable: boolean;
}

export const textOf = (query: Query) => render(definitionOf(query));

const statementOf = ({ name, query, isTraceable }: View): Statement => ({
  code: text`${isTraceable ? 'traceable ' : ''}view ${name} = ${definitionOf(query)}`,
  declares: { kind: 'view', name },
});

/** The views so far. Each method makes statements and takes note of them. */
export class Views {
  /** A view reads only those before it. */
  all: readonly View[] = [];
  /** Names of columns that some table has lost. */
  readonly lostNames = new Set<string>();
  private namesGiven = 0;

  constructor(
    private readonly random: Random,
    private readonly tables: readonly Table[],
  ) {}

  query(): Query {
    const stock = this.stock(this.all);
    return this.random.chance(0.65) ? this.alongReferences(stock) : newQuery(stock);
  }

  /** Often a relative of another view, with which it can share. */
  declare(): Statement[] {
    const { random, all } = this;
    const stock = this.stock(all);
    const isRelative = all.length > 0 && random.chance(0.4);
    const query = isRelative ? edited(stock, this.sound(stock, random.pick(all).query)) : this.query();
    const view = { name: stock.fresh('v'), query, isTraceable: query.shape !== 'scalar' && random.chance(0.15) };
    this.all = [...all, view];
    return [statementOf(view)];
  }

  /** Also mends each view that has lost something that it read. */
  redefine(chosen = this.random.pick(this.all)): Statement[] {
    const { random } = this;
    const views: View[] = [];
    const statements: Statement[] = [];
    for (const old of this.all) {
      const stock = this.stock(views);
      const sound = this.sound(stock, old.query);
      const query = old === chosen ? edited(stock, sound) : sound;
      const isTraceable = query.shape !== 'scalar' && old.isTraceable !== (old === chosen && random.chance(0.1));
      const view = { ...old, query, isTraceable };
      const isMended = textOf(query) !== textOf(old.query) || isTraceable !== old.isTraceable;
      if (old === chosen || isMended) statements.push(statementOf(view));
      views.push(view);
    }
    this.all = views;
    return statements;
  }

  edit(): Statement[] {
    return this.random.produce<Statement[]>([
      [8, () => this.redefine()],
      [this.all.length < 5 ? 3 : 0, () => this.declare()],
      [this.all.length > 1 ? 2 : 0, () => this.drop()],
    ]);
  }

  /** One that no other reads. */
  drop(): Statement[] {
    const isRead = ({ name }: View) =>
      this.all.some(({ query }) => query.generators.some((it) => it.source.name === name));
    const view = this.random.pick(this.all.filter((it) => !isRead(it)));
    this.all = this.all.filter((it) => it !== view);
    return [{ code: text`drop ${view.name}`, drops: view.name }];
  }

  /** `mended` knows only the columns of generators, so a query is given up if a subquery may have lost one. */
  private sound(stock: Stock, query: Query): Query {
    // Between them these shapes show every part, also those that only a later edit brings into the text.
    const texts = (['top', 'top groups', 'scalar'] as const).map((shape) => textOf({ ...query, shape }));
    const inSubqueries = [textOf(query), ...texts].join().matchAll(/\b(?:y|t\d|far)\.(\w+)/g);
    return [...inSubqueries].some(([, name]) => this.lostNames.has(name)) ? newQuery(stock) : mended(stock, query);
  }

  private alongReferences(stock: Stock): Query {
    const { random } = this;
    const followed = this.tables.filter(({ references }) => references.length > 0);
    const first = random.pickLate(followed.length > 0 ? followed : this.tables);
    const generators: Generator[] = [{ variable: stock.fresh('x'), source: first, links: [], isLeft: false }];
    const links = (child: string, { columns, parent }: Reference, other: string) =>
      columns.map((id, i) => text`${child}.${id} = ${other}.${parent.key[i]}`).filter(() => random.chance(0.96));
    for (let left = random.between(1, 3); left > 0; left--) {
      const variable = stock.fresh('x');
      const joins = this.tables.map((table) => ({
        source: table,
        up: generators.flatMap((it) =>
          (it.source as Table).references
            .filter(({ parent }) => parent === table)
            .map((by) => links(it.variable, by, variable)),
        ),
        down: generators.flatMap((it) =>
          table.references.filter(({ parent }) => parent === it.source).map((by) => links(variable, by, it.variable)),
        ),
      }));
      const isNew = (table: Table) => random.chance(0.1) || !generators.some(({ source }) => source === table);
      const possible = joins.filter(({ source, up, down }) => up.length + down.length > 0 && isNew(source));
      if (possible.length === 0) continue;
      const { source, up, down } = random.pick(possible);
      const ways = [...up, ...down].filter((_, i) => i === 0 || random.chance(0.6));
      generators.push({ variable, source, links: ways.flat(), isLeft: random.chance(0.08) });
    }
    const fields = random.several(1, 3, () => new Parts(stock, generators).field());
    const parts = new Parts(stock, generators, fields);
    const condition = () => (random.chance(0.7) ? new Parts(stock, [random.pickLate(generators)]) : parts).condition();
    return mended(stock, {
      ...newQuery(stock),
      generators,
      fields,
      conditions: random.several(0, 2, condition),
      aggregates: random.several(1, 2, () => parts.aggregate()),
    });
  }

  private stock(below: readonly View[]): Stock {
    const views = below
      .map(({ name, query }) => ({ name, columns: columnsOf(query) }))
      .filter(({ columns }) => columns.some(({ type }) => isScalar(type)));
    const fresh = (prefix: string) => `${prefix}${this.namesGiven++}`;
    return { random: this.random, tables: this.tables, views, thresholds: [], fresh };
  }
}
