// Infers a table's columns from the schemas that Kafka Connect writes beside its events.

import type { Source } from '../../../core/typed/schema.ts';
import {
  BOOL,
  DATE,
  decimal,
  FLOAT,
  INT,
  list,
  nullable,
  record,
  STRING,
  TIMESTAMP,
  type Type,
} from '../../../core/typed/type.ts';
import { Failure } from '../../../core/values/failure.ts';
import { LONGEST_NUMBER } from '../../../core/values/numeral.ts';
import { showText } from '../../messages.ts';
import type { Input, SourceColumn } from '../../readers/format.ts';
import { Fault, MAX_DEPTH } from '../../readers/nested/datum.ts';
import { Matcher } from '../../readers/nested/matcher.ts';
import { eventsIn, scalarText } from './events.ts';
import { LogFile } from './file.ts';
import { type FieldSchema, fieldsOf, itemsOf, type Meaning, meaningOf, parameter } from './schemas.ts';

const DECLARE_ALL = 'declare all its columns, without `...`';

const TYPES: Record<Exclude<Meaning['kind'], 'decimal'>, Type> = {
  date: DATE,
  'date-text': DATE,
  timestamp: TIMESTAMP,
  'timestamp-text': TIMESTAMP,
  'variable-decimal': decimal(null),
  time: STRING,
  json: STRING,
  bits: STRING,
};

/** The declared columns, then the other fields of the table's latest schema. One that an earlier schema lacks may be null. */
export async function inferColumns(
  source: Source,
  declared: readonly SourceColumn[],
  sample?: Input['sample'],
): Promise<SourceColumn[]> {
  const file = await LogFile.open(source);
  try {
    const { fields, required } = latestFields(file, source.options.table, sample);
    const names = [...fields.keys()];
    const taken = new Matcher(declared).positionsIn(names);
    const others = [...fields].filter((_, i) => !taken.includes(i));
    const column = ([name, schema]: [string, FieldSchema]) => ({
      name,
      type: nullable(typeOf(schema, 0), !required.has(name)),
      inferred: true,
    });
    return [...declared, ...others.map(column)];
  } catch (error) {
    throw error instanceof Fault ? Fault.at(error, file.name) : error;
  } finally {
    file.close();
  }
}

function latestFields(file: LogFile, table: string | undefined, sample: Input['sample']) {
  let fields: ReadonlyMap<string, FieldSchema> | undefined;
  let required = new Set<string>();
  let named: string | null = null;
  for (const [event, { offset }] of eventsIn(file)) {
    if (sample && fields && offset > sample.bytes) {
      sample.isPartial = true;
      break;
    }
    if (table !== undefined && !event.isOf(table)) continue;
    named ??= event.table;
    if (named !== null && event.table !== null && event.table !== named) {
      const message = `${event.place}: the file has events of ${showText(named)} and of ${showText(event.table)}`;
      throw new Failure(
        'several-tables',
        message,
        `say whose columns to infer with the option \`table\`, or ${DECLARE_ALL}`,
      );
    }
    const now = fieldsOf(fieldsOf(event.schema).get('after'));
    if (now.size === 0 || now === fields) continue;
    required = new Set(
      [...now.keys()].filter((name) => now.get(name)?.optional !== true && (!fields || required.has(name))),
    );
    fields = now;
  }
  if (fields) return { fields, required };
  const message = `${file.name} has no event of the table with a \`schema\`, so no column can be inferred`;
  throw new Failure('no-schema', message, `${DECLARE_ALL}, or set \`value.converter.schemas.enable=true\``);
}

function typeOf(schema: FieldSchema, depth: number): Type {
  if (depth > MAX_DEPTH) throw new Fault('limit', () => `a schema is nested more than ${MAX_DEPTH} deep`, DECLARE_ALL);
  const kind = meaningOf(schema)?.kind;
  if (kind === 'decimal') {
    const scale = parameter(schema, 'scale');
    return scale <= 0 ? INT : decimal(Number.isInteger(scale) && scale <= LONGEST_NUMBER ? scale : null);
  }
  if (kind) return TYPES[kind];
  const inner = (part: FieldSchema) => nullable(typeOf(part, depth + 1), part.optional === true);
  const [items, fields, literal] = [itemsOf(schema), fieldsOf(schema), scalarText(schema.type)];
  if (items) return list(inner(items));
  if (fields.size > 0) return record([...fields.keys()], [...fields.values()].map(inner));
  if (literal.startsWith('int')) return INT;
  return /^(float|double)/.test(literal) ? FLOAT : literal === 'boolean' ? BOOL : STRING;
}
