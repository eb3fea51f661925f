import {
  type Collection,
  call,
  conditional,
  constant,
  each,
  field,
  isBottom,
  isNull,
  not,
  struct,
} from '../../core/typed/build.ts';
import type { Expr } from '../../core/typed/expr.ts';
import { join, samePresentType } from '../../core/typed/join.ts';
import { BOOL, INT, NULL, nullable, tuple } from '../../core/typed/type.ts';
import type { Attribute, Query, TableShape } from '../checker/catalog/schemas.ts';
import { type FunctionValue, UNKNOWN_VALUE } from '../checker/context/meaning.ts';
import { Operation } from '../checker/context/operation.ts';
import { counted, listedNames, quoted, typeText } from '../checker/context/wording.ts';
import { apply } from '../checker/expressions/apply.ts';
import { withinLimits } from '../checker/limits.ts';
import { joinedSource, oneValueForEachKey, valuesAt } from './shapes/joins.ts';
import { showConstruct } from './shapes/show.ts';
import {
  asSelection,
  constructsOf,
  keysOf,
  ownAttributes,
  readConstruct,
  readPairs,
  rebased,
  recordOf,
  tableAt,
  voidOf,
  withoutSpentJoins,
} from './shapes/tables.ts';
import { ageOf, meeting, type Outcome, type StepContext, widenedTo } from './step-context.ts';

const MAX_JOINS = 2;

export function attributeStep(it: StepContext, table: TableShape): Outcome {
  const { step } = it;
  const name = step.attribute as string;
  const attribute = ownAttributes(table).find((own) => own.name === name);
  const isChild = !attribute && !!table.children?.includes(name);
  if (!it.isRemoval && step.verb !== 'rename') {
    if (step.absorbed && attribute) return absorb(it, table, attribute);
    if (step.absorbed && isChild) return outcome(it, table);
    if (step.unchecked && attribute) return outcome(it, table);
    if (isTaken(table, name)) return it.refuse('construct-exists', `${it.construct} exists already`);
    return step.children ? addNesting(it, table, name) : add(it, table);
  }
  if (!attribute && !isChild) {
    // A table may have been declared again with other columns since it evolved. Only what reads them is then at fault.
    if (step.unchecked) return outcome(it, table);
    const advice = it.checker.reporter.suggest({ text: name, span: step.span }, constructsOf(table));
    const hint = advice?.hint ?? `${quoted(step.table)} has ${listedNames(constructsOf(table)) || 'no attributes'}`;
    return it.refuse('missing-construct', `there is no ${it.construct} at this step`, hint);
  }
  return step.verb === 'rename' ? rename(it, table, attribute) : remove(it, table, attribute);
}

function isTaken({ attributes, children }: TableShape, name: string): boolean {
  return attributes.some((attribute) => attribute.name === name) || !!children?.includes(name);
}

function outcome({ shape, step }: StepContext, table: TableShape, ...reverse: Outcome['reverse']): Outcome {
  return { shape: shape.set(step.table, table), reverse };
}

/** For an `extend` of an attribute that now exists: gives it the position, epoch and type that the step would. */
function absorb(it: StepContext, table: TableShape, attribute: Attribute): Outcome {
  const { type, since = 0 } = it.step;
  const value = type && !table.keys?.includes(attribute.value) ? meeting(attribute.value, type) : attribute.value;
  return outcome(it, {
    ...table,
    attributes: [
      ...table.attributes.filter((other) => other !== attribute),
      { ...attribute, value, since, lost: it.step.lost && attribute.lost },
    ],
  });
}

function rename(it: StepContext, table: TableShape, attribute: Attribute | undefined): Outcome {
  const name = it.step.newName as string;
  if (!attribute)
    return it.refuse('invalid-step', `${it.construct} is named after the child element`, 'rename that element');
  if (isTaken(table, name))
    return it.refuse('construct-exists', `${showConstruct(it.step.table, name)} exists already`);
  const attributes = table.attributes.map((other) => (other === attribute ? { ...attribute, name } : other));
  return outcome(it, { ...table, attributes }, it.reversed({ attribute: name, newName: attribute.name }));
}

/** Undoes the removal of `<<parent,child>>`, with as much of it as the query gives back. */
function addNesting(it: StepContext, table: TableShape, name: string): Outcome {
  const pairs =
    it.step.query &&
    it.withQuery(it.shape, (meaning, query) =>
      meaning.kind === 'function'
        ? readPairs(table, ofRow(it, it.shape, meaning, query))
        : pairsFor(it, table, it.collection(meaning, query), query),
    );
  const nestings = new Map(table.nestings).set(name, pairs ? presentPairs(pairs, 1) : voidOf(tuple([INT, INT])));
  return outcome(it, { ...table, children: [...(table.children ?? []), name], nestings }, it.reversed());
}

function add(it: StepContext, before: TableShape): Outcome {
  const { step } = it;
  const key = step.keyPosition === undefined ? undefined : before.keys?.[step.keyPosition];
  let { table, value } = key ? { table: before, value: key } : derive(it, before);
  if (step.type && !table.keys?.includes(value)) {
    const widened = widenedTo(value, step.type);
    if (!widened && step.place === undefined) {
      const message = `${it.construct} is declared ${typeText(step.type)}, but its query gives ${typeText(value.type)}`;
      it.refuse('type-mismatch', message, undefined, step.query?.text);
    }
    value = widened ?? value;
  }
  const attribute = {
    name: step.attribute as string,
    value: key ? value : it.restoring(withinLimits(value)),
    since: step.since ?? 0,
    lost: step.lost,
  };
  const attributes = table.attributes.toSpliced(step.place ?? table.attributes.length, 0, attribute);
  return outcome(it, { ...table, attributes }, it.reversed());
}

function derive(it: StepContext, table: TableShape): { table: TableShape; value: Expr } {
  if (!it.step.query) return { table, value: constant(NULL, null) };
  return it.withQuery(it.shape, (meaning, query) => {
    if (meaning.kind === 'function') return { table, value: ofRow(it, it.shape, meaning, query) };
    const pairs = pairsFor(it, table, it.collection(meaning, query), query);
    if (!pairs) return { table, value: UNKNOWN_VALUE };
    const value = rowWise(table, pairs) ?? lookedUp(table, pairs);
    return value ? { table, value } : joined(it, table, pairs);
  });
}

function ofRow(
  { checker, step }: StepContext,
  shape: StepContext['shape'],
  fn: FunctionValue,
  { text: span }: Query,
): Expr {
  const row = recordOf(tableAt(shape, step.table, step.epoch) ?? (shape.get(step.table) as TableShape));
  const value = apply(checker, { value: fn, span }, [{ value: row, span }], span);
  return value.kind === 'function'
    ? new Operation(checker, 'an attribute', span).attempt((it) => it.value({ value, span }))
    : value;
}

/** The query, if it gives flat tuples of the table's key and a value. */
function pairsFor(it: StepContext, table: TableShape, given: Collection, { text }: Query): Collection | null {
  const { keys } = table;
  const { element } = given.type;
  if (element.kind === 'unknown' || keys?.some(({ type }) => type.kind === 'unknown')) return null;
  if (!keys) {
    const message = `${quoted(it.step.table)} has no key, so nothing says which row a value of this query belongs to`;
    it.refuse('no-key', message, 'give a function of the row, such as `lambda r. r.a + 1`', text);
    return null;
  }
  if (isBottom(element)) return voidOf(tuple([...keys.map(({ type }) => type), NULL]));
  const fields = element.kind === 'struct' ? element.fields : [];
  if (fields.length === keys.length + 1 && keys.every(({ type }, i) => join(type, fields[i]))) return given;
  const wanted = `{${keys.map(({ type }) => typeText(type)).join(', ')}, value}`;
  const hint = `give flat tuples: the ${keys.length === 1 ? 'key' : counted(keys.length, 'key column')} of ${quoted(it.step.table)}, then the value`;
  it.refuse('type-mismatch', `${it.construct} needs ${wanted}, but this query gives ${typeText(element)}`, hint, text);
  return null;
}

/** The attribute as an expression of the row, if no join is needed: each row gives the only value for its key. */
function rowWise(table: TableShape, pairs: Collection): Expr | null {
  const selection = asSelection(pairs);
  const keys = keysOf(table);
  if (selection?.row !== table.row || !keys.every((key, i) => field(selection.head, i) === key)) return null;
  const value = field(selection.head, keys.length);
  const { conditions } = selection;
  if (conditions.length === 0 && keys.includes(value)) return value;
  if (!table.unique?.every((part) => keys.includes(part))) return null;
  if (conditions.length === 0) return value;
  const holds = conditions.reduce((all, condition) => call('and', BOOL, all, condition));
  return conditional(nullable(value.type), holds, value, constant(NULL, null));
}

/** After `MAX_JOINS` joins, which each nest the table deeper, a value that is proven unique is looked up instead. */
function lookedUp(table: TableShape, pairs: Collection): Expr | null {
  const keys = keysOf(table);
  const selection = asSelection(pairs);
  const isKeyPart = (part: Expr) =>
    keys.some((key, i) => field(selection?.head ?? part, i) === part && samePresentType(key.type, part.type));
  if ((table.joins ?? 0) < MAX_JOINS || !selection?.unique?.every(isKeyPart)) return null;
  const values = valuesAt(keys, pairs);
  return call('head', nullable(values.type.element), values);
}

function joined(
  { step, construct }: StepContext,
  before: TableShape,
  pairs: Collection,
): { table: TableShape; value: Expr } {
  const keys = keysOf(before);
  const parts = [...new Set([...keys, ...before.attributes.map(({ value }) => value)])];
  const names = keys.flatMap((key) => before.attributes.find(({ value }) => value === key)?.name ?? []);
  const assumes = oneValueForEachKey({ ...before, values: keys }, names.length === keys.length ? names : null, pairs, {
    name: construct,
    violation: {
      code: 'repeated-attribute',
      message: `${construct} has several values for one key, which would repeat a row of ${quoted(step.table)}`,
      hint: "mend the rows that the values come from, or let the step's query choose one with `group by`; the attribute can still be read as a construct",
      listsValues: true,
    },
  });
  const keyPlaces = keys.map((key) => parts.indexOf(key));
  const source = joinedSource(
    { ...before, values: parts },
    { attribute: step.attribute as string, pairs, keyPlaces, assumes },
  );
  const table = { ...rebased(before, parts, withinLimits(source), true), joins: (before.joins ?? 0) + 1 };
  return { table, value: field(table.row, parts.length) };
}

function remove(it: StepContext, before: TableShape, attribute: Attribute | undefined): Outcome {
  const { step } = it;
  const name = step.attribute as string;
  const table = withoutSpentJoins({
    ...before,
    attributes: before.attributes.filter((other) => other !== attribute),
    children: before.children?.filter((child) => attribute || child !== name),
  });
  const keyPosition = attribute ? (before.keys?.indexOf(attribute.value) ?? -1) : -1;
  const reverse = attribute
    ? it.reversed({
        type: attribute.value.type,
        place: before.attributes.indexOf(attribute),
        ...ageOf(attribute),
        ...(keyPosition >= 0 && { keyPosition }),
      })
    : it.reversed({ children: [name] });
  const result = outcome(it, table, reverse);
  if (!step.query || step.unchecked) return result;
  const restored = it.withQuery(result.shape, (meaning, query) => {
    if (meaning.kind === 'function') return readPairs(table, ofRow(it, result.shape, meaning, query));
    const pairs = pairsFor(it, table, it.collection(meaning, query), query);
    return pairs && presentPairs(pairs, keysOf(table).length);
  });
  if (!restored || step.verb !== 'delete') return result;
  // Without a key, the attributes that remain stand for one.
  const extent =
    attribute && !before.keys
      ? readPairs(table, attribute.value)
      : (readConstruct(it.shape, before, name) as Collection);
  return { ...result, check: it.restoreCheck(extent, restored) };
}

function presentPairs(pairs: Collection, keyCount: number): Collection {
  const flat = (pair: Expr) => struct(Array.from({ length: keyCount + 1 }, (_, i) => field(pair, i)));
  return each('pair', pairs, flat, (pair) => not(isNull(field(pair, keyCount))));
}
