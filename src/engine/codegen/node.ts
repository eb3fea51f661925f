import { readByBlocks } from '../../plan/algebra/dependencies.ts';
import type { Block, DerivedNode, Node } from '../../plan/algebra/node.ts';
import type { Maintenance, OrderedTrigger } from '../../plan/maintain/maintenance.ts';
import { hasChoice } from '../../plan/maintain/reorder.ts';
import { writeSearches } from './operators/expand.ts';
import { operatorOf } from './operators/index.ts';
import { type Program, ProgramBuilder } from './program.ts';
import { Scope } from './scope.ts';
import { type Consume, type Sink, writeOutermost, writeTotal } from './steps.ts';
import { attachListener, writeListener } from './trigger.ts';

export interface NodeOptions {
  /** The tables start empty, so the code for loading many rows at once is left out. */
  readonly startsEmpty?: boolean;
  /** The load is worth code that costs more to set up. */
  readonly isLarge?: boolean;
}

/**
 * A program that makes the node's state, listens to its inputs, and gives `{ parts, load, routes }`. `load` adds all
 * that the inputs now give. A trigger whose listener may be replaced while the node runs has a route, in its place.
 */
export function compileNode(
  node: DerivedNode,
  { loads, triggers, searches = [] }: Maintenance,
  { startsEmpty, isLarge }: NodeOptions = {},
): Program {
  const program = new ProgramBuilder();
  const scope = new Scope(program);
  const operator = operatorOf(node);
  const onlyGrows = triggers.length === 0;
  const parts = operator.declare(program, node, onlyGrows);
  const into =
    ({ block }: { block: Block }, { writeAdd }: Pick<typeof operator, 'writeAdd'> = operator): Consume =>
    (inner, weight) =>
      writeAdd(inner, node, (name) => parts[name], block.outputs, weight);
  program.listens = true;
  const routes = triggers.map((trigger) => writeTrigger(scope, trigger, into));
  if (node.kind === 'expand') writeSearches(scope, node, searches);
  program.listens = false;
  scope.block('function load()', (body) => {
    const bulk = onlyGrows || startsEmpty || loads.length === 0 ? undefined : operator.bulk;
    const batch = isLarge && !onlyGrows && operator.batchOf?.((name) => parts[name]);
    const whole = loads.flatMap((load) => scannedWhole(load) ?? []);
    if (batch && whole.length > 0)
      body.line(`${batch}.reserve(${whole.map((it) => `${program.relation(it)}.size`).join(' + ')});`);
    for (const load of (isLarge && bulk?.loadsOf?.(program, node, (name) => parts[name])) || []) {
      const sizes = readByBlocks(node.blocks).map((input) => `${program.relation(input)}.end`);
      body.line(`${load}.expected = Math.max(${sizes});`);
    }
    const writeLoad = (load: Maintenance['loads'][number]) =>
      onlyGrows && onlyCounts(load) ? writeTotal : writeOutermost;
    for (const load of loads) body.block('', (inner) => writeLoad(load)(inner, load.steps, '1', into(load, bulk)));
    bulk?.writeEnd(body, node, (name) => parts[name]);
  });
  const fields = Object.entries(parts).map(([name, variable]) => `${name}: ${variable}`);
  return program.build([...scope.lines, `return { parts: { ${fields} }, load, routes: [${routes}] };`]);
}

/** The relation of which a load takes every row, and nothing else. */
function scannedWhole({ steps }: Maintenance['loads'][number]): Node | undefined {
  const [step] = steps;
  return (steps.length === 1 && step.kind === 'each' && step.atom.variable.relation) || undefined;
}

/** Whether a load gives the same result for every row of one table or bag, as that of `size` does. */
function onlyCounts(load: Maintenance['loads'][number]): boolean {
  const kind = scannedWhole(load)?.kind;
  return (kind === 'table' || kind === 'bag') && load.block.outputs.every(({ op }) => op === 'constant');
}

/** Writes a listener and attaches it. Gives the code of its route. */
function writeTrigger(scope: Scope, trigger: OrderedTrigger, into: Sink): string {
  const listener = writeListener(scope, trigger, into);
  const route = (trigger.far || hasChoice(trigger)) && scope.define('route', `{ run: ${listener} }`);
  attachListener(scope, trigger, route ? `(row, sign) => ${route}.run(row, sign)` : listener);
  return route || 'null';
}

/** A program that gives a listener for the trigger, which adds to the `parts` of its unit. */
export function compileListener(node: DerivedNode, trigger: OrderedTrigger): Program {
  const program = new ProgramBuilder();
  const scope = new Scope(program);
  program.listens = true;
  const part = (name: string) => program.declare('self', `unit.parts.${name}`);
  const listener = writeListener(scope, trigger, ({ block }) => (inner, weight) => {
    operatorOf(node).writeAdd(inner, node, part, block.outputs, weight);
  });
  return program.build([...scope.lines, `return ${listener};`]);
}
