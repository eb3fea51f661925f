import type { SourceFile, Span } from '../../../core/diagnostics/diagnostic.ts';
import type { Qualifier } from '../../../core/typed/expr.ts';
import { rowType, type TableSchema } from '../../../core/typed/schema.ts';
import { isCollection, type StructType, type Type } from '../../../core/typed/type.ts';
import type { Labelled, Name } from '../../syntax/ast.ts';
import { descriptionAbove } from '../../syntax/descriptions.ts';
import type { Catalog, RelationKind } from '../catalog/catalog.ts';
import type { SchemaShape } from '../catalog/schemas.ts';
import { inScript } from '../catalog/templates.ts';
import type { ScriptFile } from './host.ts';
import { isInLibrary, type LibraryDefinition, libraryDefinitions } from './library.ts';
import { type Argument, fieldIndex, type Meaning, type Scope } from './meaning.ts';

/** A function's body is checked for each call, so a name in it may have any number of types. */
const MOST_TYPES = 8;

export type NameKind =
  RelationKind | 'let' | 'local' | 'parameter' | 'column' | 'field' | 'library' | 'type' | 'option';

/** What else could have been written in place of a name. */
export type Choices =
  | { readonly kind: 'values'; readonly scope: Scope; readonly catalog: Catalog; readonly inStep?: SchemaShape }
  | { readonly kind: 'tables' | 'constructs' | 'declared'; readonly catalog: Catalog }
  | { readonly kind: 'shape'; readonly shape: SchemaShape }
  | { readonly kind: 'fields'; readonly record: StructType }
  | { readonly kind: 'words'; readonly of: NameKind; readonly words: readonly string[] };

/** All that checking has shown about one name in the text. In `(o.total,)` one name both declares and uses. */
export class Occurrence {
  /** The kind of thing that the name declares, if it is a declaration. */
  declares?: NameKind;
  /** Set where it declares a view that is a test. */
  test?: 'reporting' | 'blocking';
  /** Set where it declares a table that is a history. */
  isHistory?: true;
  /** Set if a field or key without a label takes its name from this one. `sign` would follow a label there. */
  unlabelled?: { readonly span: Span; readonly sign: string };
  /** Set for a column that is matched by name in a file. An inferred one is placed at the file's path. */
  fromFile?: 'declared' | 'inferred';
  /** The declarations that it uses: several for a field in a generic function. */
  readonly uses: Occurrence[] = [];
  library?: LibraryDefinition;
  choices?: Choices;
  readonly types: Type[] = [];
  function?: Extract<Meaning, { kind: 'function' }>;
  call?: { readonly args: readonly Argument[]; readonly result: Meaning };
  /** Declarations that must keep one name, such as two definitions of a view, or a label and the column that it fills. */
  readonly namesakes: Occurrence[] = [];

  constructor(
    readonly name: Name,
    readonly statement: Span,
  ) {}

  get kind(): NameKind | undefined {
    if (this.library) return 'library';
    if (this.choices?.kind === 'shape') return 'table';
    return this.choices?.kind === 'words' ? this.choices.of : (this.uses[0]?.declares ?? this.declares);
  }

  /** The `///` comment of its declaration. A field that is passed on as it is has that of its origin, if none of its own. */
  get description(): string | undefined {
    const seen = new Set<Occurrence>();
    for (let it: Occurrence | undefined = this; it && !seen.has(it); it = it.uses[0]) {
      seen.add(it);
      const { name, declares, fromFile, unlabelled } = it;
      if (!declares || fromFile === 'inferred') continue;
      const { file, start } = name.span;
      // A declaration starts with up to two words before its name, as in `traceable view v`.
      const words = /(?:[a-z]+[ \t]+){1,2}$/.exec(file.text.slice(Math.max(0, start - 40), start))?.[0] ?? '';
      const text = descriptionAbove(unlabelled?.span ?? { ...name.span, start: start - words.length });
      if (text) return text;
    }
    return undefined;
  }

  means(meaning: Meaning | Type): void {
    if (meaning.kind === 'function') {
      this.function ??= meaning;
      return;
    }
    const type = 'type' in meaning ? meaning.type : meaning;
    if (type.kind !== 'unknown' && this.types.length < MOST_TYPES && !this.types.includes(type)) this.types.push(type);
  }

  use(declaration: Occurrence | undefined): void {
    if (declaration && declaration !== this && !this.uses.includes(declaration)) this.uses.push(declaration);
  }
}

/** The qualifiers of a comprehension up to its end or a `group by`, for the warning on unconditional joins. */
export interface Join {
  readonly qualifiers: readonly Qualifier[];
  readonly generators: readonly Span[];
}

/** What the checker records for an editor. Hover, completion and renaming all work from this alone. */
export class Observations {
  readonly occurrences = new Map<Name, Occurrence>();
  /** In the order in which they were read. */
  readonly files = new Set<SourceFile>();
  readonly includes: { readonly path: Span; readonly file: ScriptFile }[] = [];
  /** The comprehensions with several generators, by the place of the first. */
  readonly joins = new Map<Span, Join>();
  /** The steps of pathways, templates and evolutions, as they are written. */
  readonly steps: Span[] = [];
  /** By the place of a step, the schema as it stood there when the step was first checked. */
  readonly shapes = new Map<Span, SchemaShape>();
  /** The statement that is being checked. */
  statement!: Span;
  /** Where fields were declared, by a record type's `names` or a table's `columns`. Derived types share those arrays. */
  private readonly fields = new Map<object, readonly (Occurrence | undefined)[]>();
  /** The latest declaration of each stored table, by its name with its schema's. */
  private readonly tables = new Map<string, Name>();

  /** The occurrence of a name, made if need be. Names in the library or in an expanded template have none. */
  of(name: Name): Occurrence | undefined {
    if (isInLibrary(name.span) || inScript(name.span) !== name.span) return undefined;
    let occurrence = this.occurrences.get(name);
    if (!occurrence) {
      occurrence = new Occurrence(name, this.statement);
      this.occurrences.set(name, occurrence);
    }
    return occurrence;
  }

  declare(name: Name, kind: NameKind, meaning?: Meaning | Type): Occurrence | undefined {
    const occurrence = this.of(name);
    if (!occurrence) return undefined;
    occurrence.declares = kind;
    if (meaning) occurrence.means(meaning);
    return occurrence;
  }

  /** Declares a relation, and links it to any earlier declaration of the name, so that both are renamed together. */
  declareRelation(name: Name, kind: RelationKind, { names }: Catalog): void {
    if (kind === 'table') this.tables.set(name.text, name);
    const earlier = names.get(name.text);
    const occurrence = this.declare(name, kind);
    if (earlier?.kind === 'relation') tie(occurrence, this.occurrences.get(earlier.declared));
  }

  /** Declares a record's field if `sign` is `:`, and otherwise a key of `group by`. */
  declareLabelled(name: Name, { label, span }: Labelled, sign: ':' | ' =', meaning: Meaning): Occurrence | undefined {
    const occurrence = this.declare(name, sign === ':' ? 'field' : 'local', meaning);
    if (occurrence && !label) occurrence.unlabelled = { span, sign };
    return occurrence;
  }

  /** Links a label to the field from `...` that it replaces, since the two must keep one name. */
  replaceField(copied: Occurrence | undefined, label: Occurrence | undefined): void {
    tie(copied, label);
  }

  declareFields(type: Type, fields: readonly (Occurrence | undefined)[]): void {
    if (type.kind === 'struct' && type.names) this.fields.set(type.names, fields);
  }

  /** The fields of a `trace` lead to the tables and schemas that they are named after. */
  nameFieldsAfter(type: Type, relations: readonly string[], { names }: Catalog): void {
    const declared = relations.map((name) => names.get(name)?.declared ?? this.tables.get(name));
    this.declareFields(
      type,
      declared.map((name) => name && this.occurrences.get(name)),
    );
  }

  /** `written` are the first columns; the rest were inferred from the file at `path`. */
  declareColumns(table: TableSchema, written: readonly Name[], path: Span, old?: TableSchema): void {
    const columns = table.columns.map(({ name: text, type }, i) => {
      const column = this.declare(written[i] ?? { text, span: path }, 'column', type);
      if (column && !written[i]) column.fromFile = 'inferred';
      else if (column && table.source && table.source.options.header !== false) column.fromFile = 'declared';
      return column;
    });
    this.fields.set(table.columns, columns);
    if (!old) return;
    const row = this.rowOf(old);
    for (const column of columns) tie(column, column && this.fieldOf(row, column.name.text));
  }

  /** The type of a table's rows, with fields that lead back to its columns. */
  rowOf(table: TableSchema): StructType {
    const row = rowType(table);
    this.declareFields(row, this.fields.get(table.columns) ?? []);
    return row;
  }

  tableNamed(name: string): Occurrence | undefined {
    const declared = this.tables.get(name);
    return declared && this.occurrences.get(declared);
  }

  fieldOf(record: StructType, name: string): Occurrence | undefined {
    return this.fields.get(record.names ?? [])?.[fieldIndex(record, name) ?? -1];
  }

  /** `inStep` is the schema that the name stands in, if it is in a step's query. */
  useValue(name: Name, scope: Scope, catalog: Catalog, meaning: Meaning | undefined, inStep?: SchemaShape): void {
    const occurrence = this.of(name);
    if (!occurrence) return;
    occurrence.choices = { kind: 'values', scope, catalog, inStep };
    if (!meaning) return;
    occurrence.means(meaning);
    if (inStep?.has(name.text) && !scope.locals.has(name.text)) {
      this.useTable(name, inStep);
      return;
    }
    const declared = scope.binders.get(name.text) ?? scope.globals?.names.get(name.text)?.declared;
    if (declared) occurrence.use(this.occurrences.get(declared));
    else occurrence.library = libraryDefinitions().get(name.text);
  }

  /** Records a use of a top-level name outside any expression, as after `drop` or `insert into`. */
  useDeclared(name: Name, kind: 'tables' | 'constructs' | 'declared', catalog: Catalog): void {
    const occurrence = this.of(name);
    if (!occurrence || occurrence.choices) return;
    occurrence.choices = { kind, catalog };
    const declared = catalog.names.get(name.text)?.declared ?? this.tables.get(name.text);
    occurrence.use(declared && this.occurrences.get(declared));
  }

  useField(name: Name, record: Type): void {
    const occurrence = this.of(name);
    if (!occurrence || record.kind !== 'struct' || !record.names) return;
    occurrence.choices = { kind: 'fields', record };
    const index = fieldIndex(record, name.text);
    if (index !== undefined) occurrence.means(record.fields[index]);
    occurrence.use(this.fieldOf(record, name.text));
  }

  useColumn(name: Name, table: TableSchema): void {
    this.useField(name, this.rowOf(table));
  }

  useWord(name: Name, of: NameKind, words: Iterable<string>, declared?: Name): void {
    const occurrence = this.of(name);
    if (!occurrence) return;
    occurrence.choices ??= { kind: 'words', of, words: [...words] };
    occurrence.use(declared && this.occurrences.get(declared));
  }

  /** Records a use of a schema's table. It leads to the stored table behind it, or else to `otherwise`. */
  useTable(name: Name, shape: SchemaShape, otherwise?: Name): void {
    const origin = shape.get(name.text)?.origin;
    const occurrence = this.of(name);
    if (!occurrence) return;
    occurrence.choices ??= { kind: 'shape', shape };
    const declared = (origin && this.tables.get(origin.name)) ?? otherwise;
    occurrence.use(declared && this.occurrences.get(declared));
  }

  /** Records a use of `S.t` in an expression. */
  useInSchema(schema: Name, table: Name, shape: SchemaShape, { names, schemas }: Catalog): void {
    const declared = names.get(schema.text)?.declared;
    this.useWord(schema, 'schema', schemas.definitions.keys(), declared);
    this.useTable(table, shape, declared);
  }

  reachStep(step: Span, shape: SchemaShape): void {
    if (!this.shapes.has(step)) this.shapes.set(step, shape);
  }

  call(name: Name | undefined, args: readonly Argument[], result: Meaning): void {
    const occurrence = name && this.occurrences.get(name);
    if (occurrence) occurrence.call = { args, result };
  }

  /** Links the fields of two types that must match, since renaming only one of them would break that. */
  meet(a: Type, b: Type): void {
    if (a === b) return;
    if (isCollection(a) && isCollection(b)) this.meet(a.element, b.element);
    if (a.kind !== 'struct' || b.kind !== 'struct') return;
    for (const [i, field] of a.fields.entries()) {
      const name = a.names?.[i];
      const other = b.fields[name === undefined ? i : (fieldIndex(b, name) ?? -1)];
      if (other) this.meet(field, other);
      const pair = name === undefined ? [] : [this.fieldOf(a, name), this.fieldOf(b, name)];
      // The columns of two tables stay two things, even if rows pass between them.
      if (pair.some((one) => one?.declares !== 'column')) tie(pair[0], pair[1]);
    }
  }
}

function tie(one: Occurrence | undefined, other: Occurrence | undefined): void {
  if (!one || !other || one === other) return;
  const [fewer, more] = one.namesakes.length < other.namesakes.length ? [one, other] : [other, one];
  if (fewer.namesakes.includes(more)) return;
  fewer.namesakes.push(more);
  more.namesakes.push(fewer);
}
