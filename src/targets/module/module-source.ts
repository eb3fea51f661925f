import { guardsUnder } from '../../core/typed/constraints.ts';
import { CLOCK, type TableSchema, type ViewSchema } from '../../core/typed/schema.ts';
import { isCounter } from '../../core/typed/tests.ts';
import { invariant } from '../../core/values/invariant.ts';
import { hostRowSources } from '../../engine/codegen/host-rows.ts';
import { compileListener, compileNode } from '../../engine/codegen/node.ts';
import type { Program, SupportName } from '../../engine/codegen/program.ts';
import { compileValue } from '../../engine/codegen/reader.ts';
import { readByBlocks, readByForm } from '../../plan/algebra/dependencies.ts';
import type { Node } from '../../plan/algebra/node.ts';
import { hasChoice, rivalOrders } from '../../plan/maintain/reorder.ts';
import { Database } from '../../warehouse/database/database.ts';
import { Definitions } from './definitions.ts';

export const RUNTIME = 'iql-runtime';

/**
 * Writes a `Blueprint` and the module's exports. It sets the views up on empty tables as the library would, and writes
 * down the programs that come of it, so that both run the same code.
 */
export class ModuleSource {
  private readonly database = new Database(false);
  private readonly definitions = new Definitions();
  private readonly support = new Set<SupportName>();
  /** The names of constants, by the id of their table or instance. */
  private readonly tables = new Map<number, string>();
  private readonly derivations = new Map<number, string>();
  private readonly views: string[] = [];
  private clock: string | null = null;
  private hasTests = false;

  addTable(declared: TableSchema): void {
    const columns = declared.columns.map(({ id, name, type }) => ({ id, name, type }));
    const schema = { ...declared, columns, source: null };
    this.database.addTable(schema);
    const shortcut = (source: string | null) => source && `function (names, readers, otherwise) {\n${source}\n}`;
    const { row, key } = hostRowSources(schema);
    const { definitions } = this;
    const code = `{ kind: 'table', schema: ${definitions.literal(schema)}, row: ${shortcut(row)}, key: ${shortcut(key)} }`;
    this.tables.set(schema.id, definitions.define(code));
  }

  /** All the tables must have been added by now. */
  addView(view: ViewSchema): void {
    const { plans, network } = this.database;
    const { definitions } = this;
    const { form, type } = plans.ofView(view);
    const nodes = readByForm(form);
    network.acquire(nodes, false);
    const reader = this.program(compileValue(form, type, network));
    const feed = plans.feedOf(view);
    const following = network.acquire([feed], false);
    const { name, violation, guards, test, definition } = view;
    const inputs = isCounter(view) ? this.database.tablesUnder(view) : undefined;
    this.hasTests ||= inputs !== undefined;
    const assumes = guardsUnder(view).map((guard) => guard.name);
    const head = Object.entries({ name, type: definition.type, assumes, violation, guards, test, inputs })
      .filter(([, part]) => part !== undefined)
      .map(([key, part]) => `${key}: ${definitions.literal(part)}`);
    this.views.push(`{ ${head}, nodes: ${this.nodes(nodes)}, reader: { ${reader} }, feed: ${this.node(feed)} }`);
    // A feed exists only while somebody subscribes, so no later view may be planned as if its indexes were there.
    network.release(following);
  }

  text(): string {
    const support = Array.from(this.support, (name) => `${name}: runtime.${name}`);
    const testing = this.hasTests ? ', testing: { Tests: runtime.Tests, firstOffenders: runtime.firstOffenders }' : '';
    return [
      `import * as runtime from '${RUNTIME}';`,
      `export { IqlError } from '${RUNTIME}';`,
      ...this.definitions.lines,
      `const blueprint = { support: { ${support} }, tables: [${[...this.tables.values()]}], views: [${this.views}], readsTime: ${this.clock !== null}${testing} };`,
      'export function create(options) { return runtime.instantiate(blueprint, options); }',
    ].join('\n');
  }

  private nodes(nodes: readonly Node[]): string {
    return `[${nodes.map((node) => this.node(node))}]`;
  }

  private node(wanted: Node): string {
    if (wanted.kind === 'table' && wanted.table.id === CLOCK.id) {
      this.clock ??= this.definitions.define(`{ kind: 'table', schema: ${this.definitions.literal(CLOCK)} }`);
      return this.clock;
    }
    if (wanted.kind === 'table') return this.tables.get(wanted.table.id) as string;
    const instance = this.database.network.instanceOf(wanted);
    invariant(instance, 'every node that a program reads is held');
    const { id, node, maintenance } = instance;
    if (!this.derivations.has(id)) {
      const head = `kind: '${node.kind === 'feed' ? 'feed' : 'stored'}', name: '${id}'`;
      const needs = this.nodes(readByBlocks(node.blocks).filter(({ kind }) => kind !== 'table'));
      const program = this.program(compileNode(node, maintenance, { startsEmpty: true }));
      const choices = maintenance.triggers.flatMap((trigger, route) => {
        const orders = hasChoice(trigger) ? rivalOrders(trigger) : [];
        if (orders.length < 2) return [];
        return `{ route: ${route}, orders: [${orders.map((it) => `{ ${this.program(compileListener(node, it))} }`)}] }`;
      });
      this.derivations.set(
        id,
        this.definitions.define(`{ ${head}, needs: ${needs}, choices: [${choices}], ${program} }`),
      );
    }
    return this.derivations.get(id) as string;
  }

  /** The fields of a `FixedProgram`. */
  private program({ source, support, inputs, constants }: Program): string {
    for (const name of support) this.support.add(name);
    const run = `function (support, unit, inputs, constants) {\n${source}\n}`;
    return `inputs: ${this.nodes(inputs)}, constants: ${this.definitions.literal(constants)}, run: ${run}`;
  }
}
