import { INT, nullable } from '../../../src/core/type.ts';
import { datum } from '../../property/generator/literals.ts';
import type { Random } from '../../property/generator/random.ts';
import { column, declaration, randomTables, type Table } from './tables.ts';
import { type Event, Transactions } from './transactions.ts';
import { textOf, type View, Views } from './views.ts';

export interface Run {
  readonly kind: 'run';
  readonly statements: readonly string[];
  /** The source gives nothing but its new events. */
  readonly isSealed: boolean;
  readonly ending?: 'fail' | 'rollback';
  /** As they stand afterwards. */
  readonly views: readonly View[];
}

export type Step =
  | Run
  | { readonly kind: 'append'; readonly transactions: readonly (readonly Event[])[] }
  | { readonly kind: 'reopen'; readonly losesCache: boolean };

export interface Scenario {
  readonly tables: readonly Table[];
  readonly isStored: boolean;
  readonly steps: readonly Step[];
}

export function scenario(random: Random): Scenario {
  return new Story(random).whole();
}

class Story {
  private readonly tables: Table[];
  private readonly followed: Table[];
  private readonly transactions: Transactions;
  private readonly views: Views;
  private readonly isStored: boolean;
  private readonly evolves: boolean;
  private hasPolicy = false;
  private evolutions = 0;

  constructor(private readonly random: Random) {
    this.tables = randomTables(random);
    this.followed = this.tables.filter(({ storage }) => storage !== 'local');
    this.transactions = new Transactions(random);
    this.views = new Views(random, this.tables);
    this.isStored = random.chance(0.35);
    this.evolves = random.chance(0.25);
  }

  /** It ends by emptying the tables, which brings out a wrong count that was hidden. */
  whole(): Scenario {
    const { random, tables, followed, transactions, views, isStored } = this;
    const steps = [
      append(followed.map((table) => transactions.filling(table))),
      this.news(),
      this.open(tables.map(declaration)),
      ...this.localWrite(),
      this.open(random.several(1, 3, () => views.declare()).flat()),
      ...random.several(8, 14, () => this.episode()).flat(),
      this.open(['verify']),
      append(followed.toReversed().map((table) => transactions.emptying(table))),
      this.sealed(['refresh']),
      append(followed.map((table) => transactions.filling(table))),
      this.sealed(['refresh']),
    ];
    while (views.all.length > 0) steps.push(this.open(views.drop()));
    return { tables, isStored, steps };
  }

  private episode(): Step[] {
    const { random, views } = this;
    const table = random.pick(this.followed);
    const mayLag = (during: () => Step) => (random.chance(0.3) ? [this.news(), during(), ...this.poll()] : [during()]);
    const query = () => (random.chance(0.3) ? table.name : `(${textOf(views.query())})`);
    return random.produce<Step[]>([
      [20, () => [this.news(), ...this.poll()]],
      [10, () => mayLag(() => this.open(this.edit()))],
      [2, () => mayLag(() => this.open([...this.edit(), 'poll', ...this.edit()]))],
      [3, () => mayLag(() => this.open([query()]))],
      [4, () => this.trace()],
      [2, () => mayLag(() => this.open([random.pick([`reload ${table.name}`, 'verify'])]))],
      [2, () => mayLag(() => this.redeclaration(table))],
      [3, () => this.localWrite()],
      [2, () => [this.news(), this.undone(this.sealed(['refresh'])), ...this.poll()]],
      [3, () => mayLag(() => this.undoneEdit())],
      [1, () => this.policy(table)],
      [this.isStored ? 12 : 0, () => [{ kind: 'reopen', losesCache: random.chance(0.4) }, this.news(), ...this.poll()]],
      [this.evolves ? 6 : 0, () => this.evolution(table)],
    ]);
  }

  private news(): Step {
    const { random, followed, transactions } = this;
    const oneSource = () => {
      const { file } = random.pick(followed);
      return transactions.any(followed.filter((table) => table.file === file));
    };
    return append(random.several(1, 5, oneSource));
  }

  private poll(): Step[] {
    if (!this.hasPolicy) return [this.sealed(['poll'])];
    const meanwhile = this.random.chance(0.4) ? [this.open(this.edit())] : [];
    return [this.sealed(['poll']), ...meanwhile, this.sealed(['refresh'])];
  }

  private edit(): string[] {
    const { random, views } = this;
    return random.produce<string[]>([
      [8, () => views.redefine()],
      [views.all.length < 5 ? 3 : 0, () => views.declare()],
      [views.all.length > 1 ? 2 : 0, () => views.drop()],
    ]);
  }

  /** As it was, without its promise, or with a copy where it had none and the other way round. */
  private redeclaration(table: Table): Step {
    if (this.random.chance(0.4)) table.only = null;
    if (this.random.chance(0.4)) table.storage = table.storage === 'remote' ? 'mirrored' : 'remote';
    return this.open([declaration(table)]);
  }

  private undoneEdit(): Step {
    const { all } = this.views;
    const statements = [...this.edit(), 'refresh'];
    this.views.all = all;
    return this.undone(this.open(statements));
  }

  private undone(run: Run): Run {
    return { ...run, ending: this.random.pick(['fail', 'rollback']) };
  }

  private trace(): Step[] | undefined {
    const { all } = this.views;
    const { name, query, isTraceable } = all.find((it) => it.isTraceable) ?? this.random.pick(all);
    if (query.shape === 'scalar') return undefined;
    const statements = [`trace ${this.random.chance(0.5) ? name : `(take 1 ${name})`}`];
    return [isTraceable ? this.sealed(statements) : this.open(statements)];
  }

  private policy({ name, columns }: Table): Step[] {
    const tested = this.random.pick(columns.filter(({ type }) => type.kind === 'int'));
    const fields = [`critical: lambda r. (r.${tested.name} ?? 0) > 1`, 'backlog: 0.5'];
    this.hasPolicy = true;
    const statement = `policy ${name} (${[...fields.filter(() => this.random.chance(0.6)), "every: '7d'"].join(', ')})`;
    // A backlog has the table counted, which polls its source.
    return statement.includes('backlog') ? [this.open([statement, 'refresh'])] : [this.sealed([statement])];
  }

  private localWrite(): Step[] {
    const { random } = this;
    const table = this.tables.find(({ storage }) => storage === 'local');
    if (!table) return [];
    const row = () => `(${table.columns.map(({ name, type }) => `${name}: ${datum(random, type).source}`).join(', ')})`;
    const additions = random.several(1, 4, () => `${table.key.length > 0 ? 'upsert' : 'insert'} into own ${row()}`);
    return [this.sealed([`delete from own r where r.a = ${random.between(0, 2)}`, ...additions])];
  }

  /** The events that follow have the new shape. */
  private evolution(table: Table): Step[] {
    const { random } = this;
    const bound = [...table.key, ...table.references.flatMap(({ columns }) => columns)];
    const free = table.columns.filter(({ id }) => !bound.includes(id));
    const [chosen, name] = [random.pick(free), `c${this.evolutions++}`];
    const others = table.columns.filter((it) => it !== chosen);
    const scheme = (attribute: string) => `<<${table.name},${attribute}>>`;
    const [statement, columns] = random.weighted<[string, Table['columns']]>([
      [1, [`rename ${scheme(chosen.name)} ${name}`, table.columns.map((it) => (it === chosen ? { ...it, name } : it))]],
      [1, [`extend ${scheme(name)}: Int`, [...table.columns, column(name, nullable(INT))]]],
      [chosen.id !== 'a' && !this.hasPolicy ? 2 : 0, [`contract ${scheme(chosen.name)}`, others]],
    ]);
    table.columns = columns;
    if (!columns.includes(chosen)) this.views.lostNames.add(chosen.name);
    return [this.open([statement]), this.news(), ...this.poll()];
  }

  private open(statements: string[]): Run {
    return { kind: 'run', statements, isSealed: false, views: this.views.all };
  }

  private sealed(statements: string[]): Run {
    return { ...this.open(statements), isSealed: true };
  }
}

function append(transactions: Event[][]): Step {
  return { kind: 'append', transactions: transactions.filter((events) => events.length > 0) };
}
