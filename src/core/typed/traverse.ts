import type { Expr, Variable } from './expr.ts';
import type { TableSchema, ViewSchema } from './schema.ts';
import type { StructType } from './type.ts';

export function children(expr: Expr): readonly Expr[] {
  switch (expr.kind) {
    case 'if':
      return [expr.condition, expr.whenTrue, expr.whenFalse];
    case 'struct':
      return expr.fields;
    case 'list':
      return expr.items;
    case 'call':
      return expr.args;
    case 'field':
    case 'widen':
    case 'trace':
      return [expr.of];
    case 'fold':
    case 'scan':
      return [expr.source, expr.step, expr.seed];
    case 'expand':
      return [expr.seeds, expr.step];
    case 'comprehension':
      return [...expr.qualifiers.map((q) => (q.kind === 'generator' ? q.source : q.condition)), expr.head];
    case 'constant':
    case 'variable':
    case 'table':
    case 'view':
    case 'system':
      return [];
  }
}

function boundVariables(expr: Expr): readonly Variable[] {
  if (expr.kind === 'fold' || expr.kind === 'scan') return [expr.element, expr.accumulator];
  if (expr.kind === 'expand') return [expr.element];
  if (expr.kind !== 'comprehension') return [];
  return expr.qualifiers.flatMap((q) => (q.kind === 'generator' ? [q.variable] : []));
}

let lastVariableId = 0;

/** Make a variable before anything in its scope, so that the ids follow the nesting. */
export function newVariable(name: string, type: Expr['type']): Variable {
  return { kind: 'variable', type, id: ++lastVariableId, name };
}

const knownFreeVariables = new WeakMap<Expr, readonly Variable[]>();

/** The variables that `expr` uses and does not bind, outermost first. */
export function freeVariables(expr: Expr): readonly Variable[] {
  if (expr.kind === 'constant') return [];
  if (expr.kind === 'variable') return [expr];
  let free = knownFreeVariables.get(expr);
  if (!free) {
    const found = new Set<Variable>();
    for (const child of children(expr)) for (const variable of freeVariables(child)) found.add(variable);
    for (const variable of boundVariables(expr)) found.delete(variable);
    free = [...found].sort((a, b) => a.id - b.id);
    knownFreeVariables.set(expr, free);
  }
  return free;
}

/** The positions of the fields of `row` that the values use. */
export function fieldsUsed(row: Variable, values: readonly Expr[]): Set<number> {
  const used = new Set<number>();
  const parts = new Set(values);
  for (const part of parts) {
    if (part.kind === 'field' && part.of === row) used.add(part.index);
    else if (freeVariables(part).includes(row)) for (const child of children(part)) parts.add(child);
  }
  return parts.has(row) ? new Set((row.type as StructType).fields.keys()) : used;
}

/** Every node under `root`, once each. It does not enter the definitions of views. */
export function descendants(root: Expr): Set<Expr> {
  const seen = new Set([root]);
  for (const expr of seen) for (const child of children(expr)) seen.add(child);
  return seen;
}

const knownTables = new WeakMap<ViewSchema, ReadonlyMap<number, TableSchema>>();

/** The tables that `expr` reads, through views too, by their ids. */
export function tablesUnder(expr: Expr): Map<number, TableSchema> {
  const tables = new Map<number, TableSchema>();
  for (const part of descendants(expr)) {
    if (part.kind === 'table') tables.set(part.table.id, part.table);
    if (part.kind !== 'view') continue;
    if (!knownTables.has(part.view)) knownTables.set(part.view, tablesUnder(part.view.definition));
    for (const [id, table] of knownTables.get(part.view) ?? []) tables.set(id, table);
  }
  return tables;
}

const knownToReadTables = new WeakMap<Expr, boolean>();

export function readsTables(expr: Expr): boolean {
  if (expr.kind === 'table' || expr.kind === 'view') return true;
  if (!knownToReadTables.has(expr)) knownToReadTables.set(expr, children(expr).some(readsTables));
  return knownToReadTables.get(expr) as boolean;
}

/** The operands of nested `and`s from left to right, once each. */
export function conjuncts(conditions: readonly Expr[], seen = new Set<Expr>()): Expr[] {
  return conditions.flatMap((condition) => {
    if (seen.has(condition)) return [];
    seen.add(condition);
    return condition.kind === 'call' && condition.primitive === 'and' ? conjuncts(condition.args, seen) : condition;
  });
}
