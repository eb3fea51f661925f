import { EOF } from 'chevrotain';
import type { Expression, Statement } from '../src/language/syntax/ast.ts';
import {
  endsWithBlock,
  isOutdented,
  isPlainlyName,
  plainlyOpensStatement,
  restAfterFalseEnd,
  restOfBlockStatement,
  restOfStatement,
} from '../src/language/syntax/boundaries.ts';
import type { EarlierViews } from '../src/language/syntax/earlier-views.ts';
import { sqlStatement } from '../src/language/syntax/mistakes/sql.ts';
import { missingSemicolon } from '../src/language/syntax/mistakes/structure.ts';
import { unexpected } from '../src/language/syntax/mistakes/unexpected.ts';
import type { GrammarOptions } from './base.ts';
import { StatementGrammar } from './statements.ts';
import { mistakenStep } from './steps.ts';
import * as t from './tokens.ts';

const STATEMENT_STARTS = [t.AtomStart, t.Prefix, t.Let, t.If, t.Lambda];

/** The whole grammar, with its three start rules. None throws. */
export class Grammar extends StatementGrammar {
  /** `script := (statement ";"*)*`. The last `;` may be left out. */
  readonly script = this.RULE('script', (earlier?: EarlierViews) => {
    const statements: Statement[] = [];
    this.MANY(() => this.CONSUME(t.Semicolon));
    this.repeat(
      1,
      () => !this.at(EOF) && !this.hasGivenUp(),
      () => {
        statements.push(this.statementOrError(earlier));
        this.MANY2(() => this.CONSUME2(t.Semicolon));
      },
    );
    return statements;
  });

  /** `loneExpression := expression ";"?`; undefined after a mistake. */
  readonly loneExpression = this.RULE('loneExpression', (): Expression | undefined =>
    this.recovering(
      () => {
        const expression = this.SUBRULE(this.expression);
        this.OPTION(() => this.CONSUME(t.Semicolon));
        if (!this.at(EOF)) this.refuse(() => unexpected(this, 'the end of the expression'));
        return expression;
      },
      () => this.input.length,
    ),
  );

  /** `loneSteps := (step ";"*)*`: a block without its braces. */
  readonly loneSteps = this.schemaRule('loneSteps', () =>
    this.items(
      () => this.SUBRULE(this.step),
      mistakenStep,
      () => this.at(EOF),
    ),
  );

  constructor(options: GrammarOptions) {
    super(options);
    this.analyse();
  }

  private statementOrError(earlier?: EarlierViews): Statement {
    const known = earlier?.find(this);
    if (known) {
      this.skip(known.tokenCount);
      return known.view;
    }
    const first = this.LA(1);
    this.statementStart = first;
    this.declares = null;
    const mistakesBefore = this.diagnostics.length;
    const mayHaveBlock = this.at(t.BlockWord, this.at(t.Remote) ? 2 : 1) && !isPlainlyName(this);
    const restOf = mayHaveBlock ? restOfBlockStatement : restOfStatement;
    const statement = this.recovering(this.endedStatement, () => restOf(this));
    const isSound = statement && this.diagnostics.length === mistakesBefore;
    if (isSound) earlier?.add(this, statement);
    const rest = isSound ? 0 : restAfterFalseEnd(this);
    if (statement && rest === 0) return statement;
    this.skip(rest);
    return { kind: 'error', declares: this.declares, span: this.spanFrom(first) };
  }

  private readonly endedStatement = () => {
    this.refuse(sqlStatement);
    const statement = this.SUBRULE(this.statement);
    if (this.at(t.Semicolon) || this.at(EOF) || endsWithBlock(statement)) return statement;
    const startsAnother = isOutdented(this) && STATEMENT_STARTS.some((type) => this.at(type));
    if (startsAnother || plainlyOpensStatement(this)) this.report(missingSemicolon(this));
    else this.refuse(() => unexpected(this, '`;`'));
    return statement;
  };
}
