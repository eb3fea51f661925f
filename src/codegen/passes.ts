import type { Pass } from '../plan/adapt/corrections.ts';
import type { NodeChange } from '../plan/adapt/node-change.ts';
import type { OrderedPass } from '../plan/adapt/order.ts';
import type { DerivedNode } from '../plan/algebra/node.ts';
import { type Program, ProgramBuilder } from './program.ts';
import { markRead, markSteps } from './readings.ts';
import { Scope } from './scope.ts';
import { countRow, writeMeasures, writeSink } from './sink.ts';
import { type Consume, writeSteps } from './steps.ts';

/**
 * A program that gives a function for each pass, which fills `node`. Its unit has the `parts` of that node and the
 * `formerParts` of the one that it starts from.
 */
export function compilePasses(node: DerivedNode, change: NodeChange | null, passes: readonly OrderedPass[]): Program {
  const program = new ProgramBuilder();
  const scope = new Scope(program);
  const parts = (node.kind === 'top' ? [0, 1, 2] : [0]).map((i) => program.declare('self', `unit.parts[${i}]`));
  const names = passes.map((pass) => {
    const name = program.name('pass');
    const sign = pass.purpose === 'leave' ? '-1' : '1';
    scope.block(`function ${name}()`, (body) => {
      if (change && pass.fromStored) {
        eachStored(body, change, (inner, row, count) =>
          writeLoops(inner, pass, sign, (innermost, times) => {
            markRead(innermost, change.former, row);
            takeStored(innermost, change, pass, parts, row, times, innermost.define('w', `${times} * ${count}`));
          }),
        );
      } else writeLoops(body, pass, sign, (inner, weight) => take(inner, node, change, pass, parts, weight));
    });
    return name;
  });
  return program.build([...scope.lines, `return [${names}];`]);
}

function writeLoops(scope: Scope, pass: OrderedPass, sign: string, consume: Consume): void {
  writeJoin(scope, pass, sign, writeSteps, (inner, weight) => {
    markSteps(inner, [...pass.steps, ...pass.later]);
    for (const steps of pass.partners ? Object.values(pass.partners) : []) {
      inner.block('', (apart) => writeSteps(apart, steps, '1', (partner) => markSteps(partner, steps)));
    }
    consume(inner, weight);
  });
}

/** The loops of a pass, each run of steps written by `write`. */
export function writeJoin(
  scope: Scope,
  pass: OrderedPass,
  sign: string,
  write: typeof writeSteps,
  consume: Consume,
): void {
  const { partners } = pass;
  write(scope, pass.steps, sign, (inner, weight) => {
    if (!partners) return consume(inner, weight);
    const surplus = inner.program.name('surplus');
    inner.line(`let ${surplus} = 0;`);
    inner.block('', (apart) => write(apart, partners.added, '1', (one, w) => one.line(`${surplus} += ${w};`)));
    inner.block('', (apart) => write(apart, partners.dropped, '1', (one, w) => one.line(`${surplus} -= ${w};`)));
    inner.block(`if (${surplus} !== 0)`, (changed) =>
      write(changed, pass.later, changed.define('w', `${weight} * ${surplus}`), consume),
    );
  });
}

/** `consume` gets the row's number, or null for an entry of a top, and how much was counted into it. */
function eachStored(
  scope: Scope,
  { former, row: { variable } }: NodeChange,
  consume: (scope: Scope, row: string | null, count: string) => void,
): void {
  const { program } = scope;
  const tally = program.declare('former', `unit.formerParts[${former.kind === 'top' ? 1 : 0}]`);
  const row = program.name('v');
  scope.block(`for (let ${row} = 1; ${row} < ${tally}.end; ${row}++)`, (inner) => {
    inner.line(`${program.support('tick')}();`);
    const count = inner.define('w', `${program.declare('counts', `${tally}.counts`)}.data[${row}]`);
    inner.line(`if (${count} === 0) continue;`);
    if (former.kind !== 'top') return consume(inner, inner.bind(variable, row), count);
    const entry = inner.bind(variable, inner.define('entry', `${tally}.values(${row})`));
    const visit = program.name('visit');
    inner.block(`const ${visit} = (copies) =>`, (body) => consume(body, null, 'copies'));
    inner.line(`unit.formerParts[2].forEachEntry(${row}, ${entry}, ${former.keyCount}, ${visit});`);
  });
}

function take(
  scope: Scope,
  node: DerivedNode,
  change: NodeChange | null,
  { purpose, block: { outputs } }: Pass,
  parts: readonly string[],
  weight: string,
): void {
  if (purpose !== 'measure' || node.kind !== 'aggregate') {
    writeSink(scope, node, parts, outputs, weight);
    return;
  }
  const group = countRow(scope, node, parts[0], outputs.slice(0, node.keyCount), '0');
  const added = node.measures.filter((_, i) => change?.measures[i] === undefined);
  writeMeasures(scope, node, added, parts[0], outputs, group, weight);
}

/** The stored row goes in `times` over, which makes `weight` in all. */
function takeStored(
  scope: Scope,
  { node, measures }: NodeChange,
  { block: { outputs } }: Pass,
  parts: readonly string[],
  row: string | null,
  times: string,
  weight: string,
): void {
  if (node.kind !== 'aggregate') {
    writeSink(scope, node, parts, outputs, weight);
    return;
  }
  const { program } = scope;
  const [self] = parts;
  const group = countRow(scope, node, self, outputs.slice(0, node.keyCount), weight);
  const added = node.measures.filter((_, i) => measures[i] === undefined);
  writeMeasures(scope, node, added, self, outputs, group, weight);
  for (const [i, { inputs, filter }] of node.measures.entries()) {
    // A measure with neither is the group's own count.
    if (measures[i] === undefined || (inputs.length === 0 && filter === null)) continue;
    const former = program.declare('measure', `unit.formerParts[0].measures[${measures[i]}]`);
    scope.line(`${program.declare('measure', `${self}.measures[${i}]`)}.merge(${group}, ${times}, ${former}, ${row});`);
  }
  scope.line(`${self}.touch(${group});`);
}
