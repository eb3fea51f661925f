// Writing to a table in the shape that it had before some steps, as an unchanged script does. Each row is taken through
// those steps, as far as they need nothing but that row. After `add <<t,b>> lambda r. r.a + 1; rename <<t,a>> c`, an
// earlier `insert into t (id: 1, a: 5)` stores `(id: 1, c: 5, b: 6)`.

import { OrderedMap } from 'immutable';
import {
  type Collection,
  call,
  comprehension,
  constant,
  each,
  field,
  filter,
  generator,
  struct,
  widen,
} from '../../../core/typed/build.ts';
import type { Expr } from '../../../core/typed/expr.ts';
import { join } from '../../../core/typed/join.ts';
import { rowType, type TableSchema } from '../../../core/typed/schema.ts';
import { substitution } from '../../../core/typed/substitute.ts';
import { newVariable } from '../../../core/typed/traverse.ts';
import { BOOL, bag, NULL, nullable } from '../../../core/typed/type.ts';
import { invariant } from '../../../core/values/invariant.ts';
import { ofStored, recordOf } from '../../pathways/shapes/tables.ts';
import { shapeSeenBy } from '../../pathways/shapes.ts';
import { StepContext, widenedTo } from '../../pathways/step-context.ts';
import type { Name } from '../../syntax/ast.ts';
import { textOf } from '../../syntax/source-text.ts';
import { evolutionsSince, stepsOn } from '../catalog/evolutions.ts';
import { namesIn } from '../catalog/history.ts';
import { splitName } from '../catalog/schema-graph.ts';
import { isAddition, type Step, type TableShape } from '../catalog/schemas.ts';
import { Checker } from '../context/checker.ts';
import { quoted } from '../context/wording.ts';
import { apply } from '../expressions/apply.ts';

/** A column of a row on its way through the steps. It is `given` if the write has a new value for it. */
interface Cell {
  readonly value: Expr;
  readonly given: boolean;
}

export class FormerTable {
  /** The table as the statement knows it. */
  readonly known: TableSchema;
  /** True if a step computed a column from other rows. A write leaves that column as it is, or null in a new row. */
  leavesColumnBehind = false;
  /** The table as it is now. Null if no row can be taken through the steps. */
  private readonly stored: TableSchema | null;

  /** `steps` are the reverses of those that have changed the table since, the oldest first. */
  private constructor(
    private readonly checker: Checker,
    private readonly name: Name,
    private readonly shape: TableShape,
    private readonly steps: readonly Step[],
  ) {
    const { attributes, keys, origin, source, row } = shape;
    const columns = attributes.map(({ name, stored, value }, id) => ({ id, name, type: stored ?? value.type }));
    const key = (keys ?? []).map((part) => attributes.findIndex(({ value }) => value === part));
    this.known = { id: 0, name: name.text, columns, key, references: [], source: null };
    const hasSameRows = !!origin && source === ofStored(origin).source && !key.includes(-1);
    const cells = attributes.map(({ value }) => ({ value, given: true }));
    this.stored = hasSameRows && this.throughSteps(origin, cells, (place) => field(row, place)) ? origin : null;
  }

  /** Gives undefined if the table has not changed since the checker's epoch, or cannot be written at all. */
  static of(checker: Checker, name: Name): FormerTable | undefined {
    const { schemas, derived } = checker.catalog;
    const { epoch } = checker;
    const [schema, own] = splitName(schemas, name.text);
    if (derived.has(schema) || evolutionsSince(schemas, schema, epoch).length === 0) return undefined;
    const shape = shapeSeenBy(checker, schema, name.span).get(own);
    const table = shape?.origin;
    if (!shape || shape.since > epoch || table?.source) return undefined;
    const steps = table ? stepsOn(schemas, schema, splitName(schemas, table.name)[1], epoch).reverse() : [];
    if (table && steps.length === 0) return undefined;
    const attributes = shape.attributes.filter(({ since }) => since <= epoch);
    return new FormerTable(checker, name, { ...shape, attributes }, steps);
  }

  /** The stored table. Null, after a report, if it can no longer be written in this shape. */
  target(): TableSchema | null {
    if (!this.stored)
      this.checker.reporter.report({
        code: 'former-shape',
        span: this.name.span,
        message: `this writes to ${quoted(this.name.text)} as it was before a step moved some of its data elsewhere`,
        hint: "write it for the present shape, after the script's steps, and declare the table as `iql dump` does",
      });
    return this.stored;
  }

  /** A stored row, as the statement knows it. */
  asKnown(row: Expr): Expr {
    if (!this.stored) return newVariable('row', rowType(this.known));
    const attributes = this.shape.attributes.filter(({ lost }) => !lost);
    return substitution(this.shape.row, row)(recordOf({ attributes }));
  }

  /** The fields of a stored row after an `update`, which gives values for some of the known columns, by position. */
  updated(row: Expr, assigned: ReadonlyMap<number, Expr>): Expr[] {
    const inRow = substitution(this.shape.row, row);
    const cells = this.shape.attributes.map(({ value }, i) => ({
      value: assigned.get(i) ?? inRow(value),
      given: assigned.has(i),
    }));
    return this.throughSteps(this.stored as TableSchema, cells, (place) => field(row, place), true) as Expr[];
  }

  /** Rows in the known shape as rows of the stored table. An `upsert` keeps what later columns hold for the key. */
  written(rows: Expr, kind: 'insert' | 'upsert'): Expr {
    const table = this.stored;
    invariant(table, 'rows are written only to a table that `target` has given');
    return each('row', rows as Collection, (row) => {
      const cells = this.known.columns.map((_, i) => ({ value: field(row, i), given: true }));
      const key = this.known.key.map((i) => field(row, i));
      const held = (place: number) => (kind === 'upsert' ? storedValue(table, key, place) : null);
      return struct(this.throughSteps(table, cells, held) as Expr[]);
    });
  }

  /**
   * A value for each column of the stored table, or null if a part of the row would be lost. `held` gives what the table
   * holds in a column for this row, if it may hold anything. With `isHeld`, the row is known to be there.
   */
  private throughSteps(
    table: TableSchema,
    known: readonly Cell[],
    held: (place: number) => Expr | null,
    isHeld = false,
  ): Expr[] | null {
    const cells = new Map(
      this.known.columns.map(({ name, type }, i): [string, Cell] => {
        const { value, given } = known[i];
        return [name, { value: widenedTo(value, type) ?? value, given }];
      }),
    );
    let isBehind = false;
    for (const [i, step] of this.steps.entries()) {
      const { verb, attribute, newName, query } = step;
      if (attribute === null) {
        if (verb !== 'rename') return null;
      } else if (verb === 'rename') {
        cells.set(attribute, cells.get(newName as string) as Cell).delete(newName as string);
      } else if (isAddition(verb)) {
        // The step removed the column. Had its data gone to another table, this row's would have to go there too.
        cells.delete(attribute);
        if (isBehind || (verb === 'add' && !computed(this.checker, step, cells))) return null;
      } else {
        const result = query && computed(this.checker, step, cells);
        isBehind ||= !!query && !result;
        const value = result ?? constant(NULL, null);
        const given = !!query && !!result && namesIn(textOf(query.text)).some((name) => cells.get(name)?.given);
        const place = given ? -1 : placeAfter(this.steps.slice(i + 1), attribute, table);
        const old = place >= 0 && held(place);
        cells.set(attribute, { value: !old ? value : isHeld ? old : orElse(old, value), given });
      }
    }
    this.leavesColumnBehind = isBehind;
    const values = table.columns.flatMap(({ name }) => cells.get(name)?.value ?? []);
    return values.length === table.columns.length ? values : null;
  }
}

/** The step's query applied to the row. Null unless it is a function that names no table. */
function computed({ catalog }: Checker, step: Step, cells: ReadonlyMap<string, Cell>): Expr | null {
  const checker = new Checker(catalog);
  const values = Array.from(cells.values(), ({ value }) => value);
  const row = struct(values, [...cells.keys()]);
  const context = new StepContext(checker, step, OrderedMap());
  const result =
    step.query &&
    context.withQuery(context.shape, (meaning, { text: span }) =>
      meaning.kind === 'function' ? apply(checker, { value: meaning, span }, [{ value: row, span }], span) : null,
    );
  return result && result.kind !== 'function' && checker.reporter.problemCount === 0 ? result : null;
}

/** Where the column of this name is stored after the steps with these reverses, or -1 if one has removed it. */
function placeAfter(steps: readonly Step[], column: string, { columns }: TableSchema): number {
  let name = column;
  for (const { verb, attribute, newName } of steps) {
    if (verb === 'rename' && attribute !== null && newName === name) name = attribute;
    else if (isAddition(verb) && attribute === name) return -1;
  }
  return columns.findIndex((it) => it.name === name);
}

/** What the table holds in a column for the key, or null. */
function storedValue(table: TableSchema, key: readonly Expr[], place: number): Expr {
  const stored = generator('stored', { kind: 'table', type: bag(rowType(table)), table, numbered: false });
  const matches = key.map((part, i) =>
    filter(call('same', BOOL, ...alike(field(stored.variable, table.key[i]), part))),
  );
  const values = comprehension([stored, ...matches], field(stored.variable, place));
  return call('head', nullable(values.type.element), values);
}

function orElse(first: Expr, second: Expr): Expr {
  const [a, b] = alike(first, second);
  return call('coalesce', a.type, a, b);
}

function alike(a: Expr, b: Expr): [Expr, Expr] {
  const type = join(a.type, b.type) ?? a.type;
  return [widen(a, type), widen(b, type)];
}
