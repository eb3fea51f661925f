import type { TokenType } from 'chevrotain';
import type { Expression, Statement } from '../src/language/syntax/ast.ts';
import {
  endsWithBlock,
  isPlainlyName,
  opensHistory,
  opensPublication,
  opensStep,
} from '../src/language/syntax/boundaries.ts';
import { nameOf } from '../src/language/syntax/leaves.ts';
import { missingRowName, sqlStatement, sqlValues } from '../src/language/syntax/mistakes/sql.ts';
import { patternAtTopLevel } from '../src/language/syntax/mistakes/structure.ts';
import { SchemaGrammar } from './schemas.ts';
import * as t from './tokens.ts';

export abstract class StatementGrammar extends SchemaGrammar {
  private readonly statementForms = {
    ERR_MSG: 'a statement',
    DEF: [
      ...(this.withSchemas ? [{ GATE: () => opensStep(this), ALT: () => this.loneStep() }] : []),
      { GATE: () => opensHistory(this), IGNORE_AMBIGUITIES: true, ALT: () => this.SUBRULE(this.history) },
      { GATE: () => opensPublication(this), IGNORE_AMBIGUITIES: true, ALT: () => this.SUBRULE(this.publication) },
      { GATE: () => this.at(t.StatementWord) && !isPlainlyName(this), ALT: () => this.SUBRULE(this.command) },
      { IGNORE_AMBIGUITIES: true, ALT: () => this.letStatement() },
      { ALT: () => this.withValue('print', 0) },
    ],
  };

  /** `statement := step | command | binding | expression` */
  protected readonly statement = this.RULE('statement', () => this.OR<Statement>(this.statementForms));

  private loneStep(): Statement {
    return { kind: 'evolve', name: null, source: null, steps: [this.SUBRULE(this.step)], span: this.spanSoFar() };
  }

  private letStatement(): Statement {
    const [first, second] = [this.LA(1), this.LA(2)];
    this.declares = t.is(second, t.Name) ? nameOf(this, second) : null;
    const binding = this.SUBRULE(this.binding);
    if (this.at(t.In)) this.declares = null;
    const printed = this.letExpression(binding, first);
    const span = this.spanFrom(first);
    if (printed) return { kind: 'print', value: printed, span };
    const { pattern, parameters, value } = binding;
    if (pattern.kind === 'name') return { kind: 'let', name: pattern.name, parameters, value, span };
    this.report(patternAtTopLevel(pattern.span));
    return { kind: 'error', declares: null, span };
  }

  private withValue(kind: 'print' | 'assert' | 'explain', index: number): Statement {
    return { kind, value: this.subrule(index, this.expression), span: this.spanSoFar() };
  }

  private spanSoFar() {
    return this.spanFrom(this.statementStart);
  }

  /** `once := "once" "{" (statement ";"*)* "}"` */
  private readonly once = this.schemaRule('once', (): Statement => {
    const first = this.CONSUME(t.Once);
    const statements = this.block<Statement>(
      () => {
        this.refuse(sqlStatement);
        return this.SUBRULE(this.statement);
      },
      (span) => ({ kind: 'error', declares: this.declares, span }),
      endsWithBlock,
    );
    return { kind: 'once', statements, span: this.spanFrom(first) };
  });

  private readonly commands = [
    { ALT: () => this.SUBRULE(this.table) },
    { ALT: () => this.SUBRULE(this.view) },
    { ALT: () => this.SUBRULE(this.remote) },
    { ALT: () => this.traceable() },
    { ALT: () => this.SUBRULE(this.test) },
    { ALT: () => this.drop() },
    { ALT: () => this.write(t.Insert, 'insert', 3) },
    { ALT: () => this.write(t.Upsert, 'upsert', 4) },
    { ALT: () => this.SUBRULE(this.update) },
    { ALT: () => this.SUBRULE(this.delete) },
    { ALT: () => this.reading(t.Refresh, 'refresh', 2) },
    { ALT: () => this.reading(t.Poll, 'poll', 6) },
    { ALT: () => this.reading(t.Reload, 'reload', 7) },
    { ALT: () => this.policy() },
    { ALT: () => this.export() },
    { ALT: () => this.include() },
    ...(this.withSchemas ? [this.schema, this.pathway, this.template, this.evolve, this.once] : []).map((rule) => ({
      ALT: () => this.SUBRULE(rule),
    })),
    { ALT: () => this.materialize() },
    { ALT: () => this.CONSUME(t.Assert) && this.withValue('assert', 1) },
    { ALT: () => this.CONSUME(t.Explain) && this.withValue('explain', 2) },
    { ALT: () => this.bare(t.Begin, 'begin') },
    { ALT: () => this.bare(t.Commit, 'commit') },
    { ALT: () => this.bare(t.Rollback, 'rollback') },
    { ALT: () => this.bare(t.Verify, 'verify') },
  ];

  /** A statement that opens with a word of its own. */
  private readonly command: () => Statement = this.RULE('command', () => this.OR<Statement>(this.commands));

  /** `view := "view" name "=" expression` */
  private readonly view = this.RULE('view', (): Extract<Statement, { kind: 'view' }> => {
    this.CONSUME(t.View);
    const name = this.name(0, t.Name, 'a name for the view');
    this.declares = name;
    this.CONSUME(t.Equals);
    return { kind: 'view', name, value: this.SUBRULE(this.expression), span: this.spanSoFar() };
  });

  /** `history := "history" name "of" tableName` */
  private readonly history = this.RULE('history', (): Statement => {
    this.CONSUME(t.History);
    const name = this.name(0, t.Name, 'a name for the history');
    this.declares = name;
    this.CONSUME(t.Of);
    return { kind: 'history', name, of: this.tableName(1, 'the name of a view or table'), span: this.spanSoFar() };
  });

  /** `publication := "publish" tableName "to" location | "unpublish" tableName` */
  private readonly publication = this.RULE('publication', (): Statement => {
    const subject = (index: number) => this.tableName(index, 'the name of a view, table or schema');
    const publish = (): Statement => {
      this.CONSUME(t.Publish);
      const name = subject(1);
      this.CONSUME(t.To);
      return { kind: 'publish', name, target: this.SUBRULE(this.location), span: this.spanSoFar() };
    };
    const unpublish = (): Statement => {
      this.CONSUME(t.Unpublish);
      return { kind: 'unpublish', name: subject(2), span: this.spanSoFar() };
    };
    return this.OR<Statement>([{ ALT: publish }, { ALT: unpublish }]);
  });

  /** `"traceable" view` */
  private traceable(): Statement {
    this.CONSUME(t.Traceable);
    return { ...this.SUBRULE1(this.view), traceable: true };
  }

  /** `test := "blocking"? "test" name "=" expression` */
  private readonly test = this.RULE('test', (): Statement => {
    const test = this.OPTION(() => this.CONSUME(t.Blocking)) ? 'blocking' : 'reporting';
    this.CONSUME(t.Test);
    const name = this.name(0, t.Name, 'a name for the test');
    this.declares = name;
    this.CONSUME(t.Equals);
    return { kind: 'view', name, value: this.SUBRULE(this.expression), test, span: this.spanSoFar() };
  });

  /** `remote := "remote" (table | schema)` */
  private readonly remote = this.RULE('remote', (): Statement => {
    this.CONSUME(t.Remote);
    const declaration = this.OR<Extract<Statement, { kind: 'table' | 'schema' }>>({
      ERR_MSG: '`table` or `schema`',
      DEF: [
        { ALT: () => this.SUBRULE(this.table) },
        ...(this.withSchemas ? [{ ALT: () => this.SUBRULE(this.schema) }] : []),
      ],
    });
    return { ...declaration, remote: true, span: this.spanSoFar() };
  });

  /** `"drop" name` */
  private drop(): Statement {
    this.CONSUME(t.Drop);
    return { kind: 'drop', name: this.tableName(1, 'the name of a table, view or `let`'), span: this.spanSoFar() };
  }

  /** `("insert" | "upsert") "into" name expression` */
  private write(word: TokenType, kind: 'insert' | 'upsert', index: number): Statement {
    this.CONSUME(word);
    this.consume(index, t.Into);
    const table = this.tableName(index);
    this.refuse(sqlValues);
    return { kind, table, rows: this.subrule(index, this.expression), span: this.spanSoFar() };
  }

  /** `update := "update" name name "set" setting, … where?` */
  private readonly update = this.RULE('update', (): Statement => {
    this.CONSUME(t.Update);
    const table = this.tableName(0);
    this.refuse(missingRowName);
    const row = this.name(1, t.Name, 'a name for the row');
    this.CONSUME(t.SetWord);
    const assignment = (index: number) => this.setting(index, t.Equals, 'the name of a column');
    const assignments = this.moreItems(assignment(1), () => assignment(2));
    return { kind: 'update', table, row, assignments, where: this.where(), span: this.spanSoFar() };
  });

  /** `delete := "delete" "from" name name? where?` */
  private readonly delete = this.RULE('delete', (): Statement => {
    this.CONSUME(t.Delete);
    this.CONSUME(t.From);
    const table = this.tableName(0);
    const row = this.OPTION1(() => this.name(1, t.Name, 'a name for the row'));
    return { kind: 'delete', table, row: row ?? null, where: this.where(), span: this.spanSoFar() };
  });

  /** `where := "where" expression` */
  private where(): Expression | null {
    return this.OPTION(() => this.CONSUME(t.Where) && this.SUBRULE(this.expression)) ?? null;
  }

  /** `("refresh" | "poll" | "reload") name?` */
  private reading(word: TokenType, kind: 'refresh' | 'poll' | 'reload', index: number): Statement {
    this.CONSUME(word);
    return { kind, table: this.option(index, () => this.tableName(index)) ?? null, span: this.spanSoFar() };
  }

  /** `"policy" name settings` */
  private policy(): Statement {
    this.CONSUME(t.Policy);
    const table = this.tableName(8);
    return { kind: 'policy', table, settings: this.SUBRULE(this.settings), span: this.spanSoFar() };
  }

  /** `"export" expression "to" location` */
  private export(): Statement {
    this.CONSUME(t.Export);
    const value = this.SUBRULE5(this.expression);
    this.CONSUME(t.To);
    return { kind: 'export', value, target: this.SUBRULE(this.location), span: this.spanSoFar() };
  }

  /** `"include" string` */
  private include(): Statement {
    this.CONSUME(t.Include);
    return { kind: 'include', path: this.path(), span: this.spanSoFar() };
  }

  /** `"materialize" name` */
  private materialize(): Statement {
    this.CONSUME(t.Materialize);
    return { kind: 'materialize', name: this.schemaName(5), span: this.spanSoFar() };
  }

  private bare(word: TokenType, kind: 'begin' | 'commit' | 'rollback' | 'verify'): Statement {
    return { kind, span: this.spanFrom(this.CONSUME(word)) };
  }
}
