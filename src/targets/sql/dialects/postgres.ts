import { isCollection, type Type } from '../../../core/typed/type.ts';
import type { SortKey, Typed } from '../dialect.ts';
import type { TransactionalDialect } from '../in-place.ts';
import type { Column } from '../relation.ts';
import { untranslatable } from '../untranslatable.ts';
import { badName, CONTROL, ordered, quoted, quotedName, sameness, singleType, unicodeEscape } from './common.ts';
import { fixpointByUnion } from './fixpoint.ts';
import { POSTGRES_TEMPLATES } from './postgres-templates.ts';

const NAME_BYTES = 63;
const INDEX_COLUMNS = 32;
const INDEXED_TEXTS = 8;
const SMALL_TABLE_BYTES = 1_000_000;
/** A function takes at most 100 arguments, and each field needs two. */
const FIELDS_IN_A_CALL = 50;

/** The setting by which a table's trigger knows the scripts. */
const OWN_WRITE = 'iql.refreshing';
const REFUSE_WRITE = `create or replace function iql_refuse_write() returns trigger language plpgsql as $$ begin
  raise exception 'the views would miss a write to %: insert the change into %', quote_ident(tg_table_name), quote_ident(tg_table_name || '_changes');
end $$`;

const type = (it: Type) => singleType(it, { float: 'float8', string: 'text', timestamp: 'timestamp' });

function text(it: string): string {
  if (it.includes('\0')) throw untranslatable('text with the character U+0000', 'PostgreSQL cannot hold it');
  const escaped = it.replaceAll('\\', '\\\\').replace(CONTROL, unicodeEscape);
  return (escaped === it ? '' : 'E') + quoted(escaped, "'");
}

function byCodePoint(key: SortKey): string {
  return ordered(key.type.kind === 'string' ? { ...key, sql: `${key.sql} collate "C"` } : key);
}

/** JSON would show a fraction of a second without its last zeros. */
function inJson({ sql, type }: Typed): string {
  return type.kind === 'timestamp' ? `replace(to_char(${sql}, 'YYYY-MM-DD"T"HH24:MI:SS.US'), '.000000', '')` : sql;
}

/**
 * A column that can be null is looked for both by `=` and as `same` writes it. An entry of a B-tree has a limit on its
 * size, so text gets indexes of other kinds.
 */
function indexes(columns: readonly Column[]): string[] {
  const short = columns.filter((it) => it.type.kind !== 'string').slice(0, INDEX_COLUMNS);
  const texts = columns.filter((it) => it.type.kind === 'string').slice(0, INDEXED_TEXTS);
  const boxed = (it: Column) => (it.type.nullable ? `(array[${it.name}])` : it.name);
  return [
    ...(short.length > 0 ? [short.map((it) => it.name), short.map(boxed)].map((it) => `(${it.join(', ')})`) : []),
    ...texts.map((it) => `using spgist (${it.name})`),
    ...texts.filter((it) => it.type.nullable).map((it) => `using hash (${boxed(it)})`),
  ];
}

function block(statements: string): string {
  let tag = '$iql$';
  for (let n = 2; statements.includes(tag); n++) tag = `$iql${n}$`;
  return `do ${tag} begin ${statements} end ${tag}`;
}

export const POSTGRES: TransactionalDialect = {
  target: 'postgres',
  title: 'PostgreSQL',
  templates: POSTGRES_TEMPLATES,
  // Without `offset 0` the planner would copy each value to where it is used.
  bound(values, body) {
    const row = `${values[0][0]}s`;
    const items = values.map(([label, sql]) => `${sql} as ${label}`).join(', ');
    return `(select ${body(values.map(([label]) => `${row}.${label}`))} from (select ${items} offset 0) as ${row})`;
  },
  nothing: (it) => `cast(null as ${it.kind === 'struct' || isCollection(it) ? 'jsonb' : type(it)})`,
  name(name, kind) {
    if (kind === 'table' && name.startsWith('pg_')) throw badName(name, 'PostgreSQL keeps names that begin with `pg_`');
    if (new TextEncoder().encode(name).length > NAME_BYTES)
      throw badName(name, `PostgreSQL keeps only ${NAME_BYTES} bytes of a name`);
    return quotedName(name, '"');
  },
  folded: (name) => name,
  text,
  type,
  // Neither a hash join nor an index can use `is not distinct from`.
  same: sameness((a, b) => `array[${a}] = array[${b}]`),
  ordered: byCodePoint,
  copies: (count) => `generate_series(1, ${count})`,
  series: (first, last, alias) => `generate_series(cast(${first} as bigint), ${last}) as ${alias}(value)`,
  record(fields, names) {
    const items = fields.map((field, i) => (names ? `${text(names[i])}, ${inJson(field)}` : inJson(field)));
    const calls: string[] = [];
    do calls.push(`jsonb_build_${names ? 'object' : 'array'}(${items.splice(0, FIELDS_IN_A_CALL).join(', ')})`);
    while (items.length > 0);
    return calls.length > 1 ? `(${calls.join(' || ')})` : calls[0];
  },
  gathered: (value, keys) =>
    `coalesce(jsonb_agg(${inJson(value)}${keys.length > 0 ? ` order by ${keys.map(byCodePoint).join(', ')}` : ''}), '[]')`,
  comparable(fields, keys) {
    const items = fields.map(({ sql, type }) => (type.kind === 'string' ? `${sql} collate "C"` : sql));
    return `array_agg(row(${items.join(', ')})${keys.length > 0 ? ` order by ${keys.map(byCodePoint).join(', ')}` : ''})`;
  },
  windows: {
    // `min` takes an array, though no record. So the value goes as text, behind a rank that sorts as text.
    leastBy({ sql, type: own }, rank, frame) {
      const pair = `array[lpad(cast(${rank} as text), 19, '0') collate "C", cast(${sql} as text)]`;
      return `cast((min(${pair}) filter (where ${rank} is not null) over (${frame}))[2] as ${type(own)})`;
    },
    ranked(value, ranks, frame, column) {
      const values = column(`array_agg(${value}) over (${frame})`);
      return ranks.map((rank) => `(select it from unnest(${values}) as it order by it offset ${rank} limit 1)`);
    },
  },
  fixpoint: (recursion) =>
    fixpointByUnion(POSTGRES, recursion, (sql, it) => (it.type.kind === 'string' ? `${sql} collate "default"` : sql)),
  failure: (message) => `iql_fail(${text(message)})`,
  beforeFailure: [
    'create or replace function iql_fail(cause text) returns bigint language plpgsql\n' +
      "as 'begin raise exception using message = cause; end'",
  ],
  refusal: (query, message) =>
    block(`if exists (${query}) then raise exception using message = ${text(message)}; end if;`),
  systemColumns: ['tableoid', 'xmin', 'cmin', 'xmax', 'cmax', 'ctid'].map((name) => `"${name}"`),
  // `leastBy` passes a Float as text, which the second setting makes exact.
  settings: ['set local jit = off', 'set local extra_float_digits = 1', `set local ${OWN_WRITE} = 'on'`],
  removal: ({ table, rows, hasKey, isRow, absence }) => [
    POSTGRES.refusal(
      `select 1 from ${rows} as d where not exists (select 1 from ${table} as r where ${isRow})`,
      absence,
    ),
    `delete from ${table} as r using ${rows} as d where ${hasKey}`,
  ],
  indexes,
  measured: (table) => [`analyze ${table} (weight)`],
  locked: (table) => [`lock table ${table} in exclusive mode`],
  guarded: (table) => [
    REFUSE_WRITE,
    `create trigger iql_refuse_write before insert or update or delete or truncate on ${table}\n` +
      `when (current_setting('${OWN_WRITE}', true) is distinct from 'on') execute function iql_refuse_write()`,
  ],
  // `truncate` waits for the disk, and `delete` leaves dead rows that every later scan must pass.
  emptied(table, changed) {
    const large = `truncate ${table};${changed ? ` analyze ${changed};` : ''}`;
    return block(
      `if pg_relation_size(${text(table)}) > ${SMALL_TABLE_BYTES} then ${large} else delete from ${table}; end if;`,
    );
  },
};
