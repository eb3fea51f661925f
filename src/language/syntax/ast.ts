import type { Span } from '../../core/diagnostics/diagnostic.ts';

/** The syntax tree. Parentheses that only group leave no node. */
export interface Script {
  readonly statements: readonly Statement[];
}

/** A name without its backticks. */
export interface Name {
  readonly text: string;
  readonly span: Span;
}

export type BinaryOperator =
  | '|>'
  | 'or'
  | 'and'
  | '='
  | '!='
  | '<'
  | '<='
  | '>'
  | '>='
  | '++'
  | '--'
  | '??'
  | '+'
  | '-'
  | '*'
  | '/'
  | 'div'
  | 'mod';

export type Literal = { readonly span: Span } & (
  | { readonly kind: 'int' | 'decimal' | 'float'; readonly digits: string }
  | { readonly kind: 'string'; readonly text: string }
  | { readonly kind: 'bool'; readonly value: boolean }
  | { readonly kind: 'null' | 'void' }
);

export type Expression =
  | Literal
  | ({ readonly span: Span } & (
      | { readonly kind: 'name'; readonly name: Name }
      | { readonly kind: 'lambda'; readonly parameters: readonly Pattern[]; readonly body: Expression }
      /** With parameters, `pattern` is a name. */
      | {
          readonly kind: 'let';
          readonly pattern: Pattern;
          readonly parameters: readonly Pattern[];
          readonly value: Expression;
          readonly body: Expression;
        }
      | {
          readonly kind: 'if';
          readonly condition: Expression;
          readonly whenTrue: Expression;
          readonly whenFalse: Expression;
        }
      /** `<>` is read as `!=`. */
      | {
          readonly kind: 'binary';
          readonly operator: BinaryOperator;
          readonly operatorSpan: Span;
          readonly left: Expression;
          readonly right: Expression;
        }
      | { readonly kind: 'not' | 'negate' | 'trace'; readonly operand: Expression }
      | { readonly kind: 'apply'; readonly callee: Expression; readonly args: readonly Expression[] }
      | { readonly kind: 'field'; readonly of: Expression; readonly name: Name }
      | { readonly kind: 'operator'; readonly operator: BinaryOperator | 'not' }
      /** `(.customer.name)` */
      | { readonly kind: 'selector'; readonly path: readonly Name[] }
      /** A tuple has two items or more. */
      | { readonly kind: 'list' | 'tuple'; readonly items: readonly Expression[] }
      | { readonly kind: 'record'; readonly fields: readonly RecordField[] }
      | { readonly kind: 'comprehension'; readonly head: Expression; readonly qualifiers: readonly Qualifier[] }
      /** `<<t>>` or `<<t,a>>`; `table` is a dotted path. */
      | { readonly kind: 'scheme'; readonly table: readonly Name[]; readonly attribute: Name | null }
      /** Stands for text that did not parse, and has been reported. */
      | { readonly kind: 'error' }
    ));

/** A record's field or a key of `group by`. Without a label, it takes its name from `value`. */
export interface Labelled {
  readonly label: Name | null;
  readonly value: Expression;
  /** With the label, and any parentheses around the value. */
  readonly span: Span;
}

export interface RecordField extends Labelled {
  readonly spread: boolean;
}

export type Pattern = { readonly span: Span } & (
  | { readonly kind: 'name'; readonly name: Name }
  | { readonly kind: 'wildcard' }
  | { readonly kind: 'tuple'; readonly items: readonly Pattern[] }
  /** `value` is a literal, or a negated number. */
  | { readonly kind: 'literal'; readonly value: Expression }
);

export type Qualifier = { readonly span: Span } & (
  | { readonly kind: 'generator'; readonly pattern: Pattern; readonly source: Expression }
  | { readonly kind: 'filter'; readonly condition: Expression }
  | {
      readonly kind: 'let';
      readonly pattern: Pattern;
      readonly parameters: readonly Pattern[];
      readonly value: Expression;
    }
  | { readonly kind: 'group'; readonly keys: readonly Labelled[] }
  | { readonly kind: 'order'; readonly keys: readonly { readonly value: Expression; readonly descending: boolean }[] }
);

export type TypeExpression = {
  readonly span: Span;
} /** `Int`, or `Decimal(2)` with its `scale`. The checker knows which names exist. */ & (
  | { readonly kind: 'named'; readonly name: Name; readonly scale: number | null }
  | { readonly kind: 'nullable' | 'list' | 'bag'; readonly of: TypeExpression }
  | { readonly kind: 'tuple'; readonly items: readonly TypeExpression[] }
  | { readonly kind: 'record'; readonly fields: readonly { readonly name: Name; readonly type: TypeExpression }[] }
);

export interface ColumnDeclaration {
  readonly name: Name;
  readonly type: TypeExpression;
  readonly key: boolean;
}

/** Written after one column, or as `(a, b) references t`. */
export interface ReferenceDeclaration {
  readonly columns: readonly Name[];
  readonly table: Name;
}

export interface Text {
  readonly text: string;
  readonly span: Span;
}

export interface Setting {
  readonly name: Name;
  readonly value: Expression;
}

/** A path, and the settings after `with`. */
export interface Location {
  readonly path: Text;
  /** `path` is the name of an environment variable. */
  readonly env?: true;
  readonly settings: readonly Setting[];
}

/** A step's query, with any parentheses around it. */
export interface StepQuery {
  readonly value: Expression;
  readonly span: Span;
}

/** `addRel`, `addAtt`, `delRel` and `delAtt` are read as `add` and `delete`. */
export type StepVerb = 'add' | 'delete' | 'extend' | 'contract';

export type Step = {
  /** From its first word to its last, without the `;`. */
  readonly span: Span;
} & (
  | {
      readonly kind: 'construct';
      readonly verb: StepVerb;
      readonly table: Name;
      readonly attribute: Name | null;
      readonly type: TypeExpression | null;
      readonly query: StepQuery | null;
    }
  /** `toTable` is the `R` of a new name that is written `<<R,b>>`. */
  | {
      readonly kind: 'rename';
      readonly table: Name;
      readonly attribute: Name | null;
      readonly to: Name;
      readonly toTable: Name | null;
    }
  /** `columns` is empty for a removal. */
  | {
      readonly kind: 'table';
      readonly verb: StepVerb;
      readonly table: Name;
      readonly columns: readonly ColumnDeclaration[];
      readonly query: StepQuery | null;
    }
  /** Each argument is a name or a literal. `args` is null for a pathway. */
  | { readonly kind: 'apply'; readonly name: Name; readonly reverse: boolean; readonly args: readonly Span[] | null }
  | { readonly kind: 'error' }
);

export type SchemaBody =
  | { readonly kind: 'tables'; readonly tables: readonly Extract<Statement, { kind: 'table' | 'error' }>[] }
  | { readonly kind: 'source'; readonly source: Location }
  | { readonly kind: 'union'; readonly members: readonly Name[] };

/** Where a statement names a table, `S.t` is one `Name` with that text. */
/** A name, and where it starts and ends within its statement. */
export type PlacedName = readonly [text: string, start: number, end: number];

export type KnownMention = readonly [name: PlacedName, isCalled: boolean, member?: PlacedName];

export type Statement = {
  /** From its first word to its last, without the `;`. */
  readonly span: Span;
} & (
  | { readonly kind: 'print' | 'assert' | 'explain'; readonly value: Expression }
  | { readonly kind: 'let'; readonly name: Name; readonly parameters: readonly Pattern[]; readonly value: Expression }
  | {
      readonly kind: 'table';
      readonly name: Name;
      readonly columns: readonly ColumnDeclaration[];
      readonly references: readonly ReferenceDeclaration[];
      /** True with `...`, and with no column list at all. */
      readonly inferRest: boolean;
      readonly source: Location | null;
      readonly remote?: true;
    }
  | {
      readonly kind: 'view';
      readonly name: Name;
      readonly value: Expression;
      readonly traceable?: true;
      readonly test?: 'reporting' | 'blocking';
      /** The free names of its value. Set if the words are known to be sound: `value` is then parsed when it is read. */
      readonly mentions?: readonly KnownMention[];
      /** The same words in an earlier version of the script, from which `value` is copied when it is read. */
      readonly original?: Statement;
    }
  | { readonly kind: 'history'; readonly name: Name; readonly of: Name }
  | { readonly kind: 'drop'; readonly name: Name }
  | { readonly kind: 'insert' | 'upsert'; readonly table: Name; readonly rows: Expression }
  | {
      readonly kind: 'update';
      readonly table: Name;
      readonly row: Name;
      readonly assignments: readonly Setting[];
      readonly where: Expression | null;
    }
  | { readonly kind: 'delete'; readonly table: Name; readonly row: Name | null; readonly where: Expression | null }
  | { readonly kind: 'refresh' | 'poll' | 'reload'; readonly table: Name | null }
  | { readonly kind: 'policy'; readonly table: Name; readonly settings: readonly Setting[] }
  | { readonly kind: 'begin' | 'commit' | 'rollback' | 'verify' }
  | { readonly kind: 'export'; readonly value: Expression; readonly target: Location }
  | { readonly kind: 'schema'; readonly name: Name; readonly body: SchemaBody; readonly remote?: true }
  | {
      readonly kind: 'pathway';
      readonly name: Name;
      readonly from: Name;
      readonly to: Name;
      readonly steps: readonly Step[];
    }
  /** `body` is what stands between the braces. */
  | {
      readonly kind: 'template';
      readonly name: Name;
      readonly parameters: readonly Name[];
      readonly steps: readonly Step[];
      readonly body: Span;
    }
  | { readonly kind: 'publish'; readonly name: Name; readonly target: Location }
  | { readonly kind: 'unpublish'; readonly name: Name }
  | { readonly kind: 'materialize'; readonly name: Name }
  /** `name` is null for a step outside any block. */
  | {
      readonly kind: 'evolve';
      readonly name: Name | null;
      readonly source: Location | null;
      readonly steps: readonly Step[];
    }
  | { readonly kind: 'once'; readonly statements: readonly Statement[] }
  | { readonly kind: 'include'; readonly path: Text }
  /** A statement that did not parse, and has been reported. `declares` is its name, if that much was read. */
  | { readonly kind: 'error'; readonly declares: Name | null }
);
