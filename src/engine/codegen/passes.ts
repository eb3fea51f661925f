import type { NodeChange } from '../../plan/adapt/node-change.ts';
import type { OrderedPass, Pass } from '../../plan/adapt/passes.ts';
import type { DerivedNode, TopNode, Variable } from '../../plan/algebra/node.ts';
import { typesOf } from '../../plan/algebra/outputs.ts';
import type { Scalar } from '../../plan/algebra/scalar.ts';
import type { JoinStep } from '../../plan/maintain/join-steps.ts';
import { cellKind } from './cells.ts';
import { AGGREGATE, writeMeasures } from './operators/aggregate.ts';
import { countRow } from './operators/counting.ts';
import { operatorOf } from './operators/index.ts';
import { type Program, ProgramBuilder } from './program.ts';
import { markRead, markSteps } from './readings.ts';
import { Scope } from './scope.ts';
import { type Consume, weighRow, writeOutermost, writeSteps } from './steps.ts';

/**
 * A program that gives a function for each pass, a join that fills `node` when its view is redefined. Its unit has the
 * `parts` of that node, and the `formerParts` of the node that it starts from. With `isCopy`, the two
 * have their rows under the same numbers.
 */
export function compilePasses(
  node: DerivedNode,
  change: NodeChange | null,
  passes: readonly OrderedPass[],
  isCopy: boolean,
): Program {
  const program = new ProgramBuilder();
  const scope = new Scope(program);
  const names = passes.map((pass) => {
    const name = program.name('pass');
    scope.block(`function ${name}()`, (body) => {
      const sign = pass.purpose === 'leave' ? '-1' : '1';
      const isInPlace = isCopy && node.kind === 'bag' && pass.fromStored && pass.purpose !== 'extend';
      const consume: Consume = (inner, product) =>
        change && isInPlace ? recount(inner, change.row.variable, product) : take(inner, node, change, pass, product);
      const loops = (outer: Scope, weight: string) => writeLoops(outer, pass, weight, outer === body, consume);
      if (pass.fromStored && change?.former.kind === 'top')
        eachEntry(body, change.former, change.row.variable, sign, loops);
      else loops(body, sign);
      if (node.kind === 'aggregate')
        AGGREGATE.bulk?.writeEnd(body, node, (part) => program.declare('self', `unit.parts.${part}`));
    });
    return name;
  });
  return program.build([...scope.lines, `return [${names}];`]);
}

function writeLoops(scope: Scope, pass: OrderedPass, sign: string, isOutermost: boolean, consume: Consume): void {
  const { steps, later, partners } = pass;
  // Rows of an added relation count as used once they match, unless later loops may still reject the binding.
  const marking: typeof writeSteps = (outer, run, weight, next) =>
    (isOutermost && run === steps ? writeOutermost : writeSteps)(outer, run, weight, (inner, product) => {
      if (run === partners?.added && run.length > 0 && later.length === 0) markSteps(inner, [...steps, ...run]);
      next(inner, product);
    });
  writeJoin(scope, pass, sign, marking, (inner, weight) => {
    markSteps(inner, [...steps, ...later]);
    for (const run of partners ? Object.values(partners) : []) {
      inner.block('', (apart) => writeSteps(apart, run, '1', (partner) => markSteps(partner, run)));
    }
    consume(inner, weight);
  });
}

/** The loops of a pass, each run of steps written by `write`. */
function writeJoin(scope: Scope, pass: OrderedPass, sign: string, write: typeof writeSteps, consume: Consume): void {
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

function eachEntry(scope: Scope, top: TopNode, variable: Variable, sign: string, consume: Consume): void {
  const { program } = scope;
  const groups = program.declare('former', 'unit.formerParts.groups');
  const row = program.name('v');
  scope.block(`for (const ${row} of ${groups}.rows())`, (inner) => {
    const entry = inner.bind(variable, inner.define('entry', `${groups}.values(${row})`));
    const visit = program.name('visit');
    inner.block(`const ${visit} = (copies) =>`, (body) => {
      body.line(`${program.support('tick')}();`);
      consume(body, body.define('w', `${sign} * copies`));
    });
    inner.line(`unit.formerParts.entries.forEachEntry(${row}, ${entry}, ${top.keyCount}, ${visit});`);
  });
}

/** Counts a former row of a bag in its copy, which need not look for it. */
function recount(scope: Scope, stored: Variable, weight: string): void {
  const [self, row] = [scope.program.declare('self', 'unit.parts.output'), scope.nameOf(stored)];
  scope.line(`${self}.count(${row}, ${weight}); ${self}.touch(${row});`);
}

function take(
  scope: Scope,
  node: DerivedNode,
  change: NodeChange | null,
  { purpose, fromStored, block: { outputs } }: Pass,
  times: string,
): void {
  const { program } = scope;
  const part = (name: string) => program.declare('self', `unit.parts.${name}`);
  if (change && purpose === 'extend') {
    const added = [...outputs.keys()].filter((i) => !change.row.fields.includes(change.fields[i] as Scalar));
    scope.share(added.map((i) => outputs[i]));
    for (const i of added) {
      const column = program.column(part('output'), i);
      const cell = scope.cell(outputs[i], column, cellKind(node.columns[i]), 'intern');
      scope.line(`${column}.setCell(${scope.nameOf(change.row.variable)}, ${cell});`);
    }
    return;
  }
  const former = fromStored ? change?.former : undefined;
  if (former?.kind === 'top') markRead(scope, former, null);
  const row = change && former?.kind === 'aggregate' && scope.nameOf(change.row.variable);
  // A former group is one row, but stands for all the rows that were counted into it.
  const weight = row
    ? scope.define('w', `${times} * ${program.declare('counts', 'unit.formerParts.output.counts')}.at(${row})`)
    : times;
  if (node.kind !== 'aggregate' || !change || !(fromStored || purpose === 'measure')) {
    if (node.kind === 'aggregate') AGGREGATE.bulk?.writeAdd(scope, node, part, outputs, weight);
    else operatorOf(node).writeAdd(scope, node, part, outputs, weight);
    return;
  }
  const self = part('output');
  const group = countRow(scope, node, self, outputs.slice(0, node.keyCount), fromStored ? weight : '0');
  const added = node.measures.filter((_, i) => change.measures[i] === undefined);
  writeMeasures(scope, node.measures, added, self, outputs, group, weight, typesOf(node.blocks));
  if (!row) return;
  for (const [i, { inputs, filter }] of node.measures.entries()) {
    // A measure without inputs or a filter is the group's own count, which `countRow` has already raised.
    if (change.measures[i] === undefined || (inputs.length === 0 && filter === null)) continue;
    const old = program.declare('measure', `unit.formerParts.output.measures[${change.measures[i]}]`);
    scope.line(`${program.declare('measure', `${self}.measures[${i}]`)}.merge(${group}, ${times}, ${old}, ${row});`);
  }
  scope.line(`${self}.touch(${group});`);
}

/**
 * A program that gives a function for each pass, to estimate its cost. That runs the pass's loops for one outermost
 * `row`, changes nothing, and counts its steps in `work`. It gives up when a count passes `most`.
 */
export function compileTrials(change: NodeChange | null, passes: readonly OrderedPass[]): Program {
  const scope = new Scope(new ProgramBuilder());
  const names = passes.map((pass) => {
    const name = scope.program.name('trial');
    const counted = (inner: Scope, steps: readonly JoinStep[], weight: string, consume: Consume): void => {
      const at = steps.findIndex((step) => step.kind !== 'filter') + 1;
      const step = steps[at - 1];
      writeSteps(inner, step ? steps.slice(0, at) : steps, weight, (innermost, product) => {
        if (!step) return consume(innermost, product);
        innermost.line(`if (++work.${step.kind === 'probe' && !step.key.primary ? 'chased' : 'found'} > most) return;`);
        counted(innermost, steps.slice(at), product, consume);
      });
    };
    scope.block(`function ${name}(row, work, most)`, (body) => {
      const { variable, rest } = outermost(pass, change);
      const loops = (inner: Scope) =>
        writeJoin(inner, { ...pass, steps: rest }, '1', counted, (innermost) => innermost.line('work.results++;'));
      if (variable) body.bind(variable, 'row');
      if (variable?.relation) weighRow(body, variable.relation, 'row', '1', loops);
      else loops(body);
    });
    return name;
  });
  return scope.program.build([...scope.lines, `return [${names}];`]);
}

/** The variable of the relation that a pass scans first, if it begins so, and the steps inside that scan. */
export function outermost({ fromStored, steps }: OrderedPass, change: NodeChange | null) {
  if (fromStored && change?.former.kind === 'top') return { variable: change.row.variable, rest: steps };
  const first = steps.find((step) => step.kind !== 'filter');
  if (first?.kind !== 'each' || first.atom.kind !== 'scan') return { variable: undefined, rest: steps };
  return { variable: first.atom.variable, rest: steps.filter((step) => step !== first) };
}
