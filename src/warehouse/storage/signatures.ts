// Format 2 described a stand-in by a signature: the JSON of a node, with its scalars as text such as
// `call:less(constant:100(),column:2(variable:0()))`. This reads one back into a selection or a summary.
//
// The text has no types. Columns and comparisons have theirs anyway. Any other term takes its type from a term of the
// view's plan that is spelled alike; if there is none, the plan could not have been matched with the signature either.

import type { TableSchema } from '../../core/typed/schema.ts';
import { BOOL } from '../../core/typed/type.ts';
import { Numbering } from '../../core/values/numbering.ts';
import { valueName } from '../../plan/algebra/name.ts';
import { type Atom, type Block, newVariable, tableNode, type Variable } from '../../plan/algebra/node.ts';
import * as scalars from '../../plan/algebra/scalar.ts';
import { variableIn } from '../../plan/algebra/scalar.ts';
import { filtersIn, type TablesByName, tableOf, testOf } from '../../plan/remote/filters.ts';
import type { Selection } from '../../plan/remote/selections.ts';
import type { Summary } from '../../plan/remote/summary.ts';
import { known } from './descriptions.ts';

type Scalar = scalars.Scalar;
type Term = { readonly op: string; readonly detail: string; readonly args: Term[] };

interface Signature {
  readonly keyCount: number;
  readonly measures?: readonly { kind: string; inputs: number[]; filter: number | null }[];
  /** An atom's source is a table's id or a term. In a term, `$1` stands for the first of the definitions. */
  readonly blocks: [[Atom['kind'], number, source: string][], outputs: string[], conditions: string[], string[]][];
}

const TOKEN = /\$(\d+)|(\w+):((?:"(?:[^"\\]+|\\.)*"|[^("]+)*)\(|\)/g;
const SYMMETRIC = ['same', 'equal', 'and', 'or'];
const TESTS = [...SYMMETRIC, 'less', 'lessOrEqual', 'not', 'isNull'] as const;

/** The block of each filter scans the remote table first, and has the columns as its outputs. It throws `Unreadable`. */
export function selectionIn(text: string, table: TableSchema, tables: TablesByName, plan: Scalar[]): Selection {
  const blocks = blocksIn(JSON.parse(text), tables, plan);
  const filters = blocks.map((block) => {
    const [filter] = filtersIn(block, tables);
    known(testOf(filter).atoms.length === block.atoms.length - 1);
    return filter;
  });
  return { table, filters, columns: blocks[0].outputs.flatMap((it) => (it.op === 'column' ? it.index : [])) };
}

export function summaryIn(text: string, tables: TablesByName, plan: Scalar[]): Summary {
  const signature: Signature = JSON.parse(text);
  const blocks = blocksIn(signature, tables, plan);
  const isSummed = (at: number) =>
    at >= signature.keyCount &&
    signature.measures?.every((it) => it.filter !== at && (!it.inputs.includes(at) || /^sum[ED]/.test(it.kind)));
  const outputs = [...blocks[0].outputs.keys()];
  return { blocks, kept: outputs.filter((at) => !isSummed(at)), summed: outputs.filter(isSummed) };
}

function blocksIn(signature: Signature, tables: TablesByName, plan: Scalar[]): Block[] {
  const spellings = new Numbering();
  const spell = (op: string, detail: string, args: number[]) =>
    spellings.add([op, detail, op === 'call' && SYMMETRIC.includes(detail) ? args.sort() : args]);
  const ofScalar = remembering((it: Scalar): number => spell(it.op, detailOf(it), it.args.map(ofScalar)));
  const models = new Map(Array.from(scalars.subterms(plan), (it) => [ofScalar(it), it]));

  return signature.blocks.map(([atoms, outputs, conditions, texts]) => {
    const definitions: Term[] = [];
    for (const text of texts) definitions.push(parse(text, definitions));
    const variables: Variable[] = [];
    for (const [kind, at, source] of atoms) {
      const table = kind === 'scan' ? known([...tables.values()].find(({ id }) => `${id}` === source)) : null;
      variables[at] = newVariable('', table && tableNode(table));
    }
    const variable = (at: string) => (variables[Number(at)] ??= newVariable('', null, true));
    const ofTerm = remembering(({ op, detail, args }: Term): number => {
      const isBound = op === 'variable' || op === 'position' || op === 'lambda';
      return spell(op, isBound ? `${tableOf(variable(detail.split(',')[0]))?.id}` : detail, args.map(ofTerm));
    });
    // The model of a term gives the models of its arguments, which tells an Int 5 from a Decimal with the digits 5.
    const modelOf = new Map<Term, Scalar | undefined>();
    const typed = remembering((term: Term): Scalar => {
      const { op, detail } = term;
      const model = modelOf.get(term) ?? models.get(ofTerm(term));
      for (const [i, arg] of term.args.entries())
        modelOf.set(arg, model && [model.args[i], ...model.args].find((it) => ofScalar(it) === ofTerm(arg)));
      const args = term.args.map(typed);
      const test = op === 'call' && TESTS.find((name) => name === detail);
      if (test) return scalars.call(test as never, args, BOOL);
      if (op === 'column') return scalars.column(args[0], Number(detail));
      if (op === 'position') return scalars.positionOf(variable(detail));
      if (op === 'lambda') return scalars.lambda(detail.split(',').map(variable), args[0]);
      if (op !== 'variable') return scalars.withArguments(known(model), args);
      return scalars.boundTo(variable(detail), variable(detail).relation ? undefined : known(model).type);
    });
    const read = (text: string) => typed(parse(text, definitions));
    return {
      atoms: atoms.map(
        ([kind, at, source]) => ({ kind, variable: variables[at], source: kind !== 'scan' && read(source) }) as Atom,
      ),
      conditions: conditions.map(read),
      outputs: outputs.map(read),
    };
  });
}

function parse(text: string, definitions: readonly Term[]): Term {
  const open: Term[][] = [[]];
  for (const [, reference, op, detail] of text.matchAll(TOKEN)) {
    const term = reference ? definitions[Number(reference) - 1] : { op, detail, args: [] };
    if (reference || op) open[open.length - 1].push(term);
    if (op) open.push(term.args);
    else if (!reference) open.pop();
  }
  return open[0][0];
}

/** As in a signature, except that a variable is known only by its table. */
function detailOf(scalar: Scalar): string {
  if (scalar.op === 'constant') return valueName(scalar.value);
  const variable = variableIn(scalar);
  if (scalar.op === 'lambda' || variable) return `${variable && tableOf(variable)?.id}`;
  if (scalar.op === 'column' || scalar.op === 'item') return `${scalar.index}`;
  return scalar.op === 'call' ? scalar.primitive : scalar.op === 'loop' ? scalar.loop : '';
}

function remembering<K, V>(compute: (key: K) => V): (key: K) => V {
  const results = new Map<K, V>();
  return (key) => results.get(key) ?? (results.set(key, compute(key)).get(key) as V);
}
