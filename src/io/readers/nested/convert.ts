// Converts a `Datum` to a value of a declared or inferred type. Each type is turned into a function once, not for each row.
import type { SourceOptions } from '../../../core/typed/schema.ts';
import { type CollectionType, isCollection, nullable, type StructType, showType } from '../../../core/typed/type.ts';
import { compare, type Value } from '../../../core/values/value.ts';
import { showText } from '../../messages.ts';
import { INFER_AGAIN } from '../cells/misfit.ts';
import { isInfinite, isNotFinite, optionsFor } from '../cells/nulls.ts';
import { takesPercents } from '../cells/numeral.ts';
import { type Tally, unseenForm } from '../cells/tally.ts';
import { type Census, pathTo } from '../census.ts';
import type { SourceColumn } from '../format.ts';
import { convertPart, type Datum, Fault, Fields, Infinite, showDatum } from './datum.ts';
import { ABSENT, type IsTwin, Matcher } from './matcher.ts';
import { isMark, meansNull, misfit, scalarValue, startsAsValue, type Target, textOf } from './scalars.ts';

const NOWHERE = { file: '', line: 0 };

type Convert = (datum: Datum) => Value;

/** What the records of one reading share, at every depth. */
export interface Context {
  readonly options: SourceOptions;
  readonly census?: Census;
  readonly tally?: Tally;
  /** Where the current row is. The reader keeps it up to date. */
  readonly at?: { readonly file: string; readonly line: number };
  readonly isTwin?: IsTwin;
}

interface PartTarget extends Target {
  readonly context: Context;
  /** The path from the row to this part, such as `ship.city`. */
  readonly within: string;
}

/** Gives the values of the columns among a record's fields. One that is absent is null. */
export function rowConverter(
  columns: readonly SourceColumn[],
  context: Context,
  within = '',
): (row: Fields) => Value[] {
  const { options, census, at = NOWHERE, isTwin } = context;
  const matcher = new Matcher(columns, isTwin, within);
  const observe = census?.observer(columns, within, () => `${at.file}:${at.line}`);
  const converters = columns.map(({ name, type, inferred }) =>
    converter({ type, inferred, options: optionsFor(options, name), context, within: pathTo(within, name) }),
  );
  return ({ names, values }) => {
    const positions = matcher.positionsIn(names);
    observe?.(names, positions);
    const row = new Array<Value>(positions.length);
    let i = 0;
    try {
      for (; i < row.length; i++) row[i] = converters[i](positions[i] === ABSENT ? null : values[positions[i]]);
    } catch (error) {
      throw Fault.inside(error, columns[i].name);
    }
    return row;
  };
}

function converter(target: PartTarget): Convert {
  const { type, inferred, options, context, within } = target;
  const tally = context.tally?.of({ name: within, type });
  const placeOf = (text: string) => ({ ...(context.at ?? NOWHERE), text });
  const onShortYear = (year: number, text: string) => {
    if (tally) tally.shortYears[year] ??= placeOf(text);
  };
  const onNumber: Target['onNumber'] = (datum, { digits, scale }) => {
    const form = tally && unseenForm(tally, typeof datum === 'string' && datum.includes('%'), digits, scale);
    if (form) tally[form] = placeOf(textOf(datum));
  };
  const present = presentConverter({ ...target, onShortYear, onNumber: takesPercents(target) ? onNumber : undefined });
  const holdsValues = type.kind !== 'string' && type.kind !== 'never' && type.kind !== 'struct' && !isCollection(type);
  const blankIsNull = holdsValues || (!inferred && type.kind !== 'string');

  function isNull(datum: Datum): boolean {
    if (typeof datum !== 'string') return datum === null || (type.kind === 'float' && datum instanceof Infinite);
    if (meansNull(datum, options)) return true;
    if (!blankIsNull || startsAsValue(datum)) return false;
    if (datum.trim() === '') return true;
    if (!holdsValues) return false;
    if (!isMark(datum, options)) return type.kind === 'float' && isNotFinite(datum);
    if (tally && type.nullable) {
      tally.marks.count++;
      tally.marks.first ??= placeOf(datum);
    }
    return true;
  }

  return (datum) => {
    if (!isNull(datum)) return present(datum);
    const text = datum instanceof Infinite ? datum.text : datum;
    if (tally && typeof text === 'string' && isInfinite(text) && !meansNull(text, options)) {
      tally.infinities.count++;
      tally.infinities.first ??= placeOf(text);
    }
    if (type.nullable) return null;
    const what = datum === null ? 'has no value' : `is ${showDatum(datum)}, which means null`;
    throw new Fault(
      'missing-value',
      (place) => `${place} ${what}, but its type is ${showType(type)}`,
      inferred ? INFER_AGAIN : `to allow null, declare it ${showType(nullable(type))}`,
      datum,
    );
  };
}

function presentConverter(target: PartTarget): Convert {
  const { type } = target;
  if (isCollection(type)) return collectionConverter(type, target);
  if (type.kind !== 'struct') return (datum) => scalarValue(datum, target);
  return type.names ? recordConverter(type, type.names, target) : tupleConverter(type, target);
}

function collectionConverter({ kind, element }: CollectionType, target: PartTarget): Convert {
  const convert = converter({ ...target, type: element });
  return (datum) => {
    if (!Array.isArray(datum) && target.inferred) throw misfit(datum, target);
    const values = Array.isArray(datum) ? datum.map((item, i) => convertPart(i, convert, item)) : [convert(datum)];
    return kind === 'bag' ? values.sort(compare) : values;
  };
}

function tupleConverter({ fields }: StructType, target: PartTarget): Convert {
  const converters = fields.map((type) => converter({ ...target, type }));
  return (datum) => {
    if (!Array.isArray(datum) || datum.length !== fields.length) throw misfit(datum, target);
    return datum.map((item, i) => convertPart(i, converters[i], item));
  };
}

function recordConverter({ fields }: StructType, names: readonly string[], target: PartTarget): Convert {
  const { inferred, context, within } = target;
  const known = new Set(names);
  const convert = rowConverter(
    names.map((name, i) => ({ name, type: fields[i], inferred })),
    { ...context, options: target.options },
    within,
  );
  return (datum) => {
    if (!(datum instanceof Fields)) throw misfit(datum, target);
    const extra = inferred ? datum.names.find((name) => !known.has(name)) : undefined;
    if (extra !== undefined) throw misfit(datum, target, `it has the field ${showText(extra)}`);
    return convert(datum);
  };
}
