import type { NodeChange } from '../../plan/adapt/node-change.ts';
import type { OrderedPass, Pass } from '../../plan/adapt/passes.ts';
import { type DerivedNode, hasUnitWeights, type Node, type TopNode, type Variable } from '../../plan/algebra/node.ts';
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
import { type Consume, weighRow, weightOf, writeOutermost, writeSteps } from './steps.ts';

/** What vectors have done of a pass. */
export interface Progress {
  /** How many of its steps have run, and the variables that those have bound. */
  readonly steps: number;
  readonly variables: readonly Variable[];
  /** Each binding is a result, whose rows have been marked as read. */
  readonly isMarked: boolean;
}

/** `take` has a number of bindings, and a vector of rows for each variable. `end` comes after the last. */
export interface Remainder {
  take(count: number, rows: readonly Int32Array[]): void;
  end(): void;
}

/**
 * A program that gives the `Remainder` of a pass, a join that fills `node` when its view is redefined. Its unit has the
 * `parts` of that node, and the `formerParts` of the node that it starts from. With `isInPlace`, the pass goes over the
 * former rows of a bag, which have the same numbers in the new one.
 */
export function compileRemainder(
  node: DerivedNode,
  change: NodeChange | null,
  pass: OrderedPass,
  isInPlace: boolean,
  progress: Progress,
): Program {
  const program = new ProgramBuilder();
  const scope = new Scope(program);
  const { variables } = progress;
  const consume: Consume = (inner, product) =>
    change && isInPlace ? recount(inner, change.row.variable, product) : take(inner, node, change, pass, product);
  const vectors = variables.map(() => program.name('rows'));
  scope.block(`function take(count, [${vectors}])`, (outer) =>
    outer.block('for (let at = 0; at < count; at++)', (body) => {
      for (const [i, variable] of variables.entries()) body.bind(variable, body.define('v', `${vectors[i]}[at]`));
      const sign = pass.purpose === 'leave' ? '-1' : '1';
      const loops = (inner: Scope, weight: string) =>
        writeLoops(inner, pass, weight, progress, inner === body && progress.steps === 0, consume);
      const weights = variables.flatMap((it) =>
        hasUnitWeights(it.relation as Node) ? [] : weightOf(body, it.relation as Node, body.nameOf(it)),
      );
      if (pass.fromStored && change?.former.kind === 'top')
        eachEntry(body, change.former, change.row.variable, sign, loops);
      else loops(body, weights.length > 0 ? body.define('w', [sign, ...weights].join(' * ')) : sign);
    }),
  );
  scope.block('function end()', (body) => {
    if (node.kind === 'aggregate')
      AGGREGATE.bulk?.writeEnd(body, node, (part) => program.declare('self', `unit.parts.${part}`));
  });
  return program.build([...scope.lines, 'return { take, end };']);
}

function writeLoops(
  scope: Scope,
  pass: OrderedPass,
  sign: string,
  progress: Progress,
  isOutermost: boolean,
  consume: Consume,
): void {
  const { steps, later, partners } = pass;
  const rest = steps.slice(progress.steps);
  // Rows of an added relation count as used once they match, unless later loops may still reject the binding.
  const marking: typeof writeSteps = (outer, run, weight, next) =>
    (isOutermost && run === rest ? writeOutermost : writeSteps)(outer, run, weight, (inner, product) => {
      if (run === partners?.added && run.length > 0 && later.length === 0) markSteps(inner, [...steps, ...run]);
      next(inner, product);
    });
  writeJoin(scope, { ...pass, steps: rest }, sign, marking, (inner, weight) => {
    if (!progress.isMarked) markSteps(inner, [...steps, ...later]);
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
  if (node.kind !== 'aggregate') {
    operatorOf(node).writeAdd(scope, node, part, outputs, weight);
    return;
  }
  const self = part('output');
  const group = countRow(scope, node, self, outputs.slice(0, node.keyCount), purpose === 'measure' ? '0' : weight);
  const isKept = (i: number) => (fromStored || purpose === 'measure') && change?.measures[i] !== undefined;
  const added = node.measures.filter((_, i) => !isKept(i));
  writeMeasures(scope, node.measures, added, self, outputs, group, weight, typesOf(node.blocks));
  if (!row || !change) return;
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
