import { FLOAT, fixedScale, isCollection, STRING, type Type } from '../../../core/typed/type.ts';
import { decimalToFloat } from '../../../core/values/decimal.ts';
import type { BigDecimal, Value } from '../../../core/values/value.ts';
import { choose, constant, isCall, type Scalar } from '../../../plan/algebra/scalar.ts';
import type { Dialect } from '../dialect.ts';
import { freeDecimal } from '../dialects/common.ts';
import { Conditions } from './conditions.ts';
import { EXACT, widenedBy } from './exact.ts';
import { FLOATS } from './floats.ts';
import { JSON_TEXT } from './json.ts';
import { NUMBER_TEXT, roundedText } from './number-text.ts';
import { refusalOf } from './refusals.ts';
import { REGEX } from './regex.ts';
import { ofPieces, type Pieces, piecesOf } from './splitting.ts';
import { STRINGS } from './strings.ts';
import { compared, fieldOf, merged, presenceOf, type Term } from './terms.ts';
import { TIME_PATTERNS } from './time-patterns.ts';
import { TIME_TEXT } from './time-text.ts';
import { TIMES } from './times.ts';
import { elementsOf, unrolled } from './unrolling.ts';
import { literal, type Operand, type Translations, Writer, withinLimit } from './writer.ts';
import { ZONES } from './zones.ts';

type Call = Scalar & { op: 'call' };

const TRANSLATIONS: Translations = {
  ...EXACT,
  ...FLOATS,
  ...STRINGS,
  ...TIMES,
  ...TIME_TEXT,
  ...TIME_PATTERNS,
  ...NUMBER_TEXT,
  ...REGEX,
  ...JSON_TEXT,
  ...ZONES,
};

/** `median` and `variance` work on Floats as `Decimal`s of no fixed scale. Here those stay Floats. */
const ON_CARRIED_FLOATS: Translations = {
  addDecimal: FLOATS.addFloat,
  subtractDecimal: FLOATS.subtractFloat,
  multiplyDecimal: FLOATS.multiplyFloat,
  divideDecimal: FLOATS.divideFloat,
};

/** Writes scalars as SQL that means the same and can stand as an operand, or throws `untranslatable`. */
export class Expressions {
  private readonly writer: Writer;
  private readonly conditions: Conditions;
  private readonly terms = new Map<Scalar, Term>();

  /** `resolve` is asked for each `column`, `variable` and `position`. */
  constructor(
    private readonly dialect: Dialect,
    private readonly resolve: (leaf: Scalar) => Term,
  ) {
    this.writer = new Writer(dialect);
    this.conditions = new Conditions(this.writer, (scalar) => this.term(scalar));
  }

  /** A single value. A Bool that cannot be null in iql is not null here. */
  value(scalar: Scalar): string {
    const term = this.term(scalar);
    if (typeof term !== 'string') throw refusalOf(scalar);
    return term;
  }

  /** For `where`, `on` and `when`, where null counts as false. It can stand beside `and`. */
  condition(scalar: Scalar): string {
    return this.conditions.of(scalar).sql;
  }

  /** As `value`, but with exactly the SQL type of `type`. That is the scalar's own type, apart from nullability. */
  stored(scalar: Scalar, type: Type): string {
    const sql = this.value(scalar);
    if (sql === 'null' || (scalar.op === 'constant' && scalar.value === null)) return this.dialect.nothing(type);
    if (scalar.op === 'column' && scalar.type.kind === type.kind) return sql;
    // PostgreSQL checks the digits of a Decimal only in a cast.
    const isLoose = scalar.op === 'constant' || scalar.op === 'position' || scalar.type.kind !== type.kind;
    const needsCast = type.kind === 'decimal' || (isLoose && (type.kind === 'int' || type.kind === 'string'));
    return needsCast ? this.writer.cast(sql, type) : sql;
  }

  /** A `from` item with a row for each constant, numbered from 0 in a column `place`, and the term for its element. */
  table(items: readonly Scalar[], element: Type, alias: string): { sql: string; term: Term } {
    const columns = [items.map((_, i) => (i === 0 ? 'cast(0 as bigint)' : `${i}`))];
    const names = ['place'];
    const term = merged(
      items.map((it) => this.term(it)),
      element,
      (values, type) => {
        columns.push(values.map((sql, i) => (i === 0 ? this.writer.cast(sql, type) : sql)));
        names.push(`item${names.length}`);
        return `${alias}.${names.at(-1)}`;
      },
    );
    const rows = items.map((_, i) => `(${columns.map((values) => values[i]).join(', ')})`);
    return { sql: `(values ${rows.join(', ')}) as ${alias}(${names.join(', ')})`, term };
  }

  /** The item whose place, from 0, `index` gives. */
  choice(index: string, items: readonly Scalar[], element: Type): Term {
    return merged(
      items.map((it) => this.term(it)),
      element,
      (values, type) =>
        values.length === 0
          ? this.dialect.nothing(type)
          : this.writer.cast(`case ${index} ${values.map((sql, i) => `when ${i} then ${sql}`).join(' ')} end`, type),
    );
  }

  /** The pieces of a list that comes from `split`, or null for any other list. */
  pieces(list: Scalar): Pieces | null {
    return piecesOf(this.writer, list, (it) => this.operand(it));
  }

  private term(scalar: Scalar): Term {
    let term = this.terms.get(scalar);
    if (term === undefined) {
      term = this.written(scalar);
      this.terms.set(scalar, typeof term === 'string' ? withinLimit(term) : term);
    }
    return term;
  }

  private written(scalar: Scalar): Term {
    const { type, args } = scalar;
    if (type.kind === 'never' && scalar.op !== 'lambda') return 'null';
    if (isCollection(type)) throw refusalOf(scalar);
    const simpler = unrolled(scalar);
    if (simpler) return this.field(simpler);
    const cut = ofPieces(this.writer, scalar, (it) => this.operand(it));
    if (cut) return cut;
    switch (scalar.op) {
      case 'constant':
        if (type.kind !== 'struct') return literal(this.writer, scalar.value, type);
        // The nulls of all tuples and records are one scalar, so its type tells nothing of the fields.
        if (scalar.value === null) return 'null';
        return {
          present: 'true',
          fields: type.fields.map((it, i) => this.field(constant((scalar.value as Value[])[i], it))),
        };
      case 'column':
      case 'variable':
      case 'position':
        return this.resolve(scalar);
      case 'array':
        return { present: 'true', fields: args.map((arg) => this.field(arg)) };
      case 'item':
        return fieldOf(this.term(args[0]), scalar.index);
      case 'if':
        return this.conditional(scalar);
      case 'call':
        return this.call(scalar);
      default:
        throw refusalOf(scalar);
    }
  }

  /** A term with its exact SQL type, which the literal of a number lacks. */
  private field(scalar: Scalar): Term {
    const isNumber = scalar.op === 'constant' && scalar.value !== null && fixedScale(scalar.type) !== null;
    return isNumber ? this.stored(scalar, scalar.type) : this.term(scalar);
  }

  /** A chain of `else if` is one `case`. */
  private conditional(scalar: Scalar): Term {
    const [tests, branches]: [string[], Scalar[]] = [[], []];
    let rest = scalar;
    for (; rest.op === 'if'; rest = rest.args[2]) {
      tests.push(this.condition(rest.args[0]));
      branches.push(rest.args[1]);
    }
    branches.push(rest);
    const isTyped = branches.some((it) => it.op !== 'constant' && it.type.kind !== 'never');
    const terms = branches.map((it) => (isTyped ? this.term(it) : this.field(it)));
    return this.cases(tests, terms, scalar.type);
  }

  private cases(tests: readonly string[], terms: readonly Term[], type: Type): Term {
    return merged(terms, type, (values) => {
      if (values.every((it) => it === values[0])) return values[0];
      return `case ${tests.map((test, i) => `when ${test} then ${values[i]}`).join(' ')} else ${values[tests.length]} end`;
    });
  }

  private call(scalar: Call): Term {
    const { primitive, args, type } = scalar;
    if (Conditions.has(primitive)) return this.conditions.definite(scalar);
    if (primitive === 'coalesce' || primitive === 'lesser' || primitive === 'greater') return this.chosen(scalar);
    if (primitive === 'floatToExactDecimal') return this.term(args[0]);
    if (primitive === 'roundDecimal' && isCall(args[0], 'textToDecimal'))
      return roundedText(this.writer, this.value(args[0].args[0]), type);
    const texts = primitive === 'join' && !args[1].type.nullable && elementsOf(args[1]);
    if (texts) {
      const parts = texts.map(({ guard, value }) => this.stored(choose(guard, value, constant(null, STRING)), STRING));
      return `concat_ws(${[this.stored(args[0], STRING), ...parts].join(', ')})`;
    }
    const onFloats = ON_CARRIED_FLOATS[primitive];
    if (onFloats) return onFloats(this.writer, this.carried(args), FLOAT);
    const widened = primitive === 'multiplyExact' && widenedBy(args, type);
    if (widened) return this.writer.cast(this.value(widened), type);
    const translate = TRANSLATIONS[primitive];
    if (!translate) throw refusalOf(scalar);
    const operands = args.map((arg) => this.operand(arg));
    return operands.some(({ sql }) => sql === 'null')
      ? this.dialect.nothing(type)
      : translate(this.writer, operands, type);
  }

  private operand(scalar: Scalar): Operand {
    return {
      sql: this.value(scalar),
      type: scalar.type,
      constant: scalar.op === 'constant' ? scalar.value : undefined,
    };
  }

  /** Gives operands that are `Decimal`s of no fixed scale as Floats. At least one must have begun as a Float. */
  private carried(args: readonly Scalar[]): Operand[] {
    const isExact = (arg: Scalar) => arg.op === 'constant' || isCall(arg, 'exactToDecimal');
    if (args.every(isExact)) throw freeDecimal();
    return args.map((arg) => {
      if (arg.op === 'constant') return this.operand(constant(decimalToFloat(arg.value as BigDecimal), FLOAT));
      return { sql: isExact(arg) ? this.writer.cast(this.value(arg.args[0]), FLOAT) : this.value(arg), type: FLOAT };
    });
  }

  /** For `coalesce`, `lesser` and `greater`. In all three engines `least` and `greatest` skip a null. */
  private chosen({ primitive, args, type }: Call): Term {
    const [a, b] = args.map((arg) => this.term(arg));
    if (type.kind !== 'struct') {
      if (primitive === 'coalesce') return `coalesce(${a}, ${b})`;
      const last = type.kind === 'string' ? this.writer.use('collated', b as string) : b;
      return `${primitive === 'lesser' ? 'least' : 'greatest'}(${a}, ${last})`;
    }
    if (primitive === 'coalesce') return this.cases([presenceOf(a)], [a, b], type);
    const [low, high] = primitive === 'lesser' ? [a, b] : [b, a];
    const isFirst = `${presenceOf(a)} and (not ${presenceOf(b)} or ${compared(this.writer, low, '<=', high, type)})`;
    return this.cases([isFirst], [a, b], type);
  }
}
