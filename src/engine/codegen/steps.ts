import type { Atom, Block, Node } from '../../plan/algebra/node.ts';
import { hasUnitWeights } from '../../plan/algebra/node.ts';
import type { Scalar } from '../../plan/algebra/scalar.ts';
import type { IndexKey, JoinStep, Range } from '../../plan/maintain/join-steps.ts';
import { cellKind, finder, numberAt } from './cells.ts';
import { type Program, ProgramBuilder } from './program.ts';
import { keyPart, maskOfReads } from './row-functions.ts';
import type { Scope } from './scope.ts';
import { writeOutermostSeek, writeSeek } from './seek.ts';

/** Writes the innermost body of a join's loops. `weight` is the code for how often the binding counts. */
export type Consume = (scope: Scope, weight: string) => void;

/** Gives the body that takes in the results of a block. */
export type Sink = (part: { readonly block: Block; readonly steps: readonly JoinStep[] }) => Consume;

/** Writes the nested loops of a join. */
export function writeSteps(scope: Scope, steps: readonly JoinStep[], weight: string, consume: Consume): void {
  const [step, ...later] = steps;
  const rest: Consume = (inner, product) => writeSteps(inner, later, product, consume);
  if (!step) consume(scope, weight);
  else if (step.kind === 'probe') writeProbe(scope, step, weight, rest);
  else if (step.kind === 'each') writeEach(scope, step, weight, rest);
  else {
    // A labelled block keeps the nesting flat, however many conditions there are.
    const count = steps.findIndex((other) => other.kind !== 'filter');
    const filters = steps.slice(0, count < 0 ? steps.length : count).filter((other) => other.kind === 'filter');
    const label = scope.program.name('binding');
    scope.block(`${label}:`, (inner) => {
      for (const { condition } of filters) inner.line(`if (!${inner.value(condition)}) break ${label};`);
      writeSteps(inner, steps.slice(filters.length), weight, consume);
    });
  }
}

/** As `writeSteps`, for a join inside no other loop. Its body becomes a function, which V8 optimises sooner. */
export function writeOutermost(scope: Scope, steps: readonly JoinStep[], weight: string, consume: Consume): void {
  const at = steps.findIndex((step) => step.kind !== 'filter');
  const step = steps[at];
  if (step?.kind !== 'each' || step.atom.kind !== 'scan') {
    writeSteps(scope, steps, weight, consume);
    return;
  }
  const { program } = scope;
  const { variable } = step.atom;
  const node = variable.relation as Node;
  writeSteps(scope, steps.slice(0, at), weight, (outer) => {
    const [visit, row] = [program.name('visit'), program.name('v')];
    outer.block(`const ${visit} = (${row}) =>`, (body) => {
      body.bind(variable, row);
      const product = hasUnitWeights(node) ? weight : body.define('w', `${weight} * ${weightOf(body, node, row)}`);
      writeSteps(body, steps.slice(at + 1), product, consume);
    });
    const scan = program.support(step.range ? 'scanWithin' : 'scanRows');
    const bounds = step.range ? boundsOf(outer, node, step.range) : [];
    const code = `${scan}(${[program.relation(node), ...bounds, visit]});`;
    if (step.seek) writeOutermostSeek(outer, step.seek, step.atom, visit, code);
    else outer.line(code);
  });
}

/** As `writeSteps`, for one scan whose body does not read the row. The body runs once, for all the rows. */
export function writeTotal(scope: Scope, [step]: readonly JoinStep[], weight: string, consume: Consume): void {
  const { program } = scope;
  const node = (step as JoinStep & { kind: 'each' }).atom.variable.relation as Node;
  const relation = program.relation(node);
  const rows = hasUnitWeights(node) ? `${relation}.size` : `${program.support('totalWeight')}(${relation})`;
  const total = scope.define('w', `${weight} * ${rows}`);
  scope.block(`if (${total} !== 0)`, (inner) => consume(inner, total));
}

export function weightOf({ program }: Scope, node: Node, row: string): string {
  return numberAt(program.declare('weights', `${program.relation(node)}.weights`), row);
}

/** Writes code that skips a stored row of weight 0, and otherwise multiplies `weight` by the row's. */
export function weighRow(scope: Scope, node: Node, row: string, weight: string, consume: Consume): void {
  const own = scope.define('w', weightOf(scope, node, row));
  scope.block(`if (${own} !== 0)`, (inner) => {
    consume(inner, hasUnitWeights(node) ? weight : inner.define('w', `${weight} * ${own}`));
  });
}

export function writeTick(scope: Scope): void {
  scope.line(`${scope.program.support('tick')}();`);
}

function writeEach(scope: Scope, { atom, seek }: JoinStep & { kind: 'each' }, weight: string, consume: Consume): void {
  const name = scope.program.name('v');
  if (atom.kind === 'scan') {
    const node = atom.variable.relation as Node;
    const end = scope.define('end', `${scope.program.relation(node)}.end`);
    const visit = (inner: Scope, row: string) => {
      writeTick(inner);
      weighRow(inner, node, inner.bind(atom.variable, row), weight, consume);
    };
    const next = (row: string) => `(${row} + 1 < ${end} ? ${row} + 1 : 0)`;
    if (seek) writeSeek(scope, seek, { atom, first: next('0'), next, within: null }, visit);
    else scope.block(`for (let ${name} = 1; ${name} < ${end}; ${name}++)`, (inner) => visit(inner, name));
    return;
  }
  const source = scope.define('t', scope.value(atom.source));
  if (atom.kind === 'repeat') {
    scope.block(`if (${source} > 0)`, (inner) => consume(inner, inner.define('w', `${weight} * ${source}`)));
    return;
  }
  scope.block(`for (let ${name}at = 0; ${source} !== null && ${name}at < ${source}.length; ${name}at++)`, (inner) => {
    writeTick(inner);
    inner.line(`const ${inner.bind(atom.variable, name)} = ${source}[${name}at];`);
    consume(inner, weight);
  });
}

/** Code for the range's column, and its lowest and highest cell. */
function boundsOf(scope: Scope, node: Node, range: Range): string[] {
  const { program } = scope;
  const column = program.columnWithId(program.relation(node), range.column.index);
  if (!('value' in range)) return [column, program.constant(range.low), program.constant(range.high)];
  const cell = scope.define('c', scope.cell(range.value, column, cellKind(range.column.type), 'find'));
  return [column, cell, cell];
}

function writeProbe(
  scope: Scope,
  { atom, key, values, seek }: JoinStep & { kind: 'probe' },
  weight: string,
  consume: Consume,
): void {
  const { program } = scope;
  const node = atom.variable.relation as Node;
  const indexCode = key.primary ? `${program.relation(node)}.primary` : useIndex(program, atom, key);
  const index = program.declare('index', indexCode);
  const cells = values.map((value, i) =>
    scope.cell(value, program.column(index, i), cellKind(key.parts[i].type), 'find'),
  );
  const first = `${finder(program, indexCode, cells.length)}(${cells})`;
  const next = (row: string) =>
    key.primary ? '0' : numberAt(program.declare('links', `${index}.links`), `2 * ${row}`);
  const visit = (inner: Scope, row: string) => {
    if (!key.primary) writeTick(inner);
    inner.bind(atom.variable, row);
    if (node.kind === 'table') consume(inner, weight);
    else weighRow(inner, node, row, weight, consume);
  };
  if (seek) writeSeek(scope, seek, { atom, first, next, within: { key, index } }, visit);
  else {
    const row = program.name('v');
    scope.block(`for (let ${row} = ${first}; ${row} !== 0; ${row} = ${next(row)})`, (inner) => visit(inner, row));
  }
}

/** A program that gives the index, which its unit holds. */
export function compileIndex(atom: Atom, key: IndexKey): Program {
  const program = new ProgramBuilder();
  return program.build([`return ${useIndex(program, atom, key)};`]);
}

function useIndex(program: ProgramBuilder, { variable }: Atom, { parts, name }: IndexKey): string {
  const relation = program.relation(variable.relation as Node);
  const describe = (part: Scalar) => keyPart(program, variable, part);
  const reads = maskOfReads(parts);
  const key = `${relation} ${name}`;
  const code = () => `unit.index(${relation}, ${program.constant(name)}, [${parts.map(describe)}], ${reads})`;
  return program.declaredAs(key) ?? program.declare('index', code(), key);
}
