// Translates a whole run before any of it happens.

import { type Diagnostic, Rejection } from '../../core/diagnostics/diagnostic.ts';
import { assumptionsOf, guardsOf } from '../../core/typed/constraints.ts';
import type { Expr } from '../../core/typed/expr.ts';
import { readView } from '../../core/typed/expr.ts';
import { isLive } from '../../core/typed/schema.ts';
import type { Statement } from '../../core/typed/statement.ts';
import { descendants, readsTables } from '../../core/typed/traverse.ts';
import { showName } from '../../core/typed/type.ts';
import { unreachable } from '../../core/values/invariant.ts';
import type { Exact } from '../../core/values/value.ts';
import { placed } from '../../warehouse/failures.ts';
import { SPARK } from '../sql/dialects/spark.ts';
import type { StoredNode } from '../sql/layout.ts';
import { unsupported } from './errors.ts';
import { TABLES_ONLY, Translator } from './translator.ts';
import { changesBy } from './writes.ts';

/** Throws a `Rejection` with every statement that the cluster cannot carry out. */
export function rehearse(statements: readonly Statement[], now: Exact): void {
  const rehearsal = new Rehearsal(now);
  const refusals: Diagnostic[] = [];
  for (const statement of statements) {
    try {
      rehearsal.translate(statement);
    } catch (error) {
      const refusal = placed(error, statement.span);
      if (!(refusal instanceof Rejection)) throw refusal;
      refusals.push(...refusal.diagnostics);
    }
  }
  if (refusals.length > 0) throw new Rejection(refusals);
}

class Rehearsal {
  private readonly translator: Translator;
  private readonly translated = new Set<StoredNode>();
  private readonly isStored = (node: StoredNode) => TABLES_ONLY(node) || this.translated.has(node);

  constructor(now: Exact) {
    this.translator = new Translator(
      { exact: ({ name, kind }) => ({ sql: name, isWeighted: kind !== 'groups' }) },
      now,
    );
  }

  translate(statement: Statement): void {
    const { translator } = this;
    switch (statement.kind) {
      case 'declare': {
        const { table, views, declarations } = statement;
        if (table?.history) throw unsupported(`the history ${showName(table.name)}`);
        if (table && isLive(table)) throw unsupported('a live source');
        for (const { name, type } of table?.columns ?? []) {
          if (type.kind === 'struct' || type.kind === 'list' || type.kind === 'bag')
            throw unsupported(`the nested column ${showName(name)}`, 'keep its parts in columns or in another table');
          SPARK.type(type);
        }
        for (const view of views.filter((it) => declarations.views.get(it.name) === it)) {
          if (view.test)
            throw unsupported(`the test ${showName(view.name)}`, 'use a view, and `assert` that it is empty');
          for (const kept of [view, ...guardsOf(view)]) {
            translator.query(readView(kept), this.isStored);
            for (const node of translator.nodesOf(kept)) this.translated.add(node);
          }
        }
        return;
      }
      case 'print':
      case 'assert':
        this.value(statement.kind === 'print' ? statement.value : statement.condition);
        return;
      case 'insert':
      case 'upsert':
      case 'update':
      case 'delete':
        changesBy(statement, translator, this.isStored);
        return;
      case 'verify':
      case 'restorable':
        for (const { extent, restored } of statement.checks)
          for (const rows of [extent, restored]) translator.query(rows, this.isStored);
        return;
      case 'explain':
        if (statement.missing) throw unsupported('`explain missing`');
        if (statement.traced) throw unsupported('`explain trace`');
        return;
      case 'export':
        throw unsupported('`export`', 'declare a view, which Spark can read by its name, or print with `--format csv`');
      case 'publish':
        throw unsupported('`publish`', 'declare a view, which Spark can read by its name');
      case 'policy':
        throw unsupported('a policy');
      case 'reshape':
        throw unsupported(
          'a step that changes stored tables',
          'derive another schema with a pathway, or fill a new table with `insert`',
        );
      case 'unchanged':
      case 'drop':
      case 'poll':
      case 'refresh':
      case 'reload':
      case 'begin':
      case 'commit':
      case 'rollback':
      case 'report':
      case 'describe':
        return;
      default:
        unreachable(statement);
    }
  }

  private value(expr: Expr): void {
    for (const { definition } of assumptionsOf(expr).own) this.translator.query(definition, this.isStored);
    if (readsTables(expr)) this.translator.query(expr, this.isStored);
    else if ([...descendants(expr)].some((part) => part.kind === 'system' && part.name === 'adaptations'))
      throw unsupported('`system.adaptations`');
  }
}
