import type { TokenType } from 'chevrotain';
import * as t from '../../grammar/tokens.ts';

const LETTER = String.raw`[\p{L}\p{M}\p{Nd}_]`;

const isA = (type: TokenType, category: TokenType): boolean =>
  type === category || (type.CATEGORIES ?? []).some((parent) => isA(parent, category));

const whole = (pattern: string) => `(?<!${LETTER})(?:${pattern})(?!${LETTER})`;

function wordsWhere(test: (type: TokenType) => boolean): string {
  return whole([...t.words].flatMap(([spelling, type]) => (test(type) ? [spelling] : [])).join('|'));
}

function sourceOf({ PATTERN }: TokenType): string {
  return PATTERN instanceof RegExp ? PATTERN.source : String(PATTERN).replace(/[^\w\s]/g, '\\$&');
}

/** In the lexer's order, which has each symbol before those that it starts with. */
function operators(): string {
  const isSymbol = (type: TokenType) => !type.name.endsWith('Word') && !type.name.startsWith('Foreign');
  const isOperator = (type: TokenType) =>
    (isA(type, t.Operator) && type !== t.Operator) || [t.Ellipsis, t.Bar, t.Question, t.LeadsTo].includes(type);
  return t.vocabulary.filter(isSymbol).filter(isOperator).map(sourceOf).join('|');
}

const scope = (name: string) => `${name}.iql`;
const token = (name: string, match: string) => ({ name: scope(name), match });
const captured = (match: string, ...names: string[]) => ({
  match,
  captures: Object.fromEntries(names.map((name, index) => [index + 1, { name: scope(name) }])),
});
const quoted = (name: string, mark: string, patterns: object[]) => ({
  name: scope(name),
  begin: mark,
  end: `${mark}(?!${mark})`,
  patterns,
});

/** The TextMate grammar. Words that are names elsewhere are marked only where their neighbours show them to be keywords. */
export function textMateGrammar() {
  const isReserved = (type: TokenType) => !isA(type, t.Name);
  const isOperatorWord = (type: TokenType) => isA(type, t.Operator) && type !== t.In;
  const isClauseWord = (type: TokenType) => [t.Into, t.From, t.SetWord, t.References].includes(type);
  const reserved = wordsWhere(isReserved);
  const only = (...types: TokenType[]) => wordsWhere((type) => types.includes(type));
  const statementStart = String.raw`(?:^|(?<=[;}]))\s*`;
  const stepStart = String.raw`(?:^|(?<=[;{}]))\s*`;
  const name = `(?!${reserved})(?:${LETTER}|\`)`;
  const verb = wordsWhere((type) => isA(type, t.Verb));
  const comments = [
    token('comment.line.double-slash', '//.*'),
    token('comment.line.shebang', String.raw`\A#!.*`),
    { name: scope('comment.block'), begin: String.raw`/\*`, end: String.raw`\*/` },
  ];
  const quotedName = quoted('variable.other.quoted', '`', [{ match: '``' }]);
  return {
    name: 'iql',
    scopeName: 'source.iql',
    patterns: [
      ...comments,
      quoted('string.quoted.single', "'", [token('constant.character.escape', "''")]),
      quotedName,
      {
        name: scope('entity.name.type.scheme'),
        begin: sourceOf(t.SchemeOpen),
        end: `${sourceOf(t.SchemeClose)}|(?=;)`,
        patterns: [...comments, quotedName],
      },
      token('constant.numeric', sourceOf(t.NumberLiteral)),
      token('variable.other.property', String.raw`(?<=\.)(?<!\.\.)${LETTER}+|${LETTER}+(?=\s*:)`),
      captured(
        String.raw`${statementStart}(${only(t.Pathway)})\s+(${LETTER}+)\s*:\s*(${LETTER}+)`,
        'keyword.other.statement',
        'variable.other',
        'variable.other',
      ),
      captured(
        String.raw`${stepStart}(${verb})(?:\s+(${only(t.Table)})|(?=\s*<<))`,
        'keyword.other.statement',
        'keyword.other',
      ),
      captured(
        String.raw`${stepStart}(${only(t.Apply)})(?:\s+(${only(t.Reverse)}))?(?=\s+${name})`,
        'keyword.other.statement',
        'keyword.other',
      ),
      captured(
        String.raw`${stepStart}(${only(t.Remote, t.Traceable)})\s+(${only(t.Table, t.Schema, t.View)})`,
        'storage.modifier',
        'keyword.other.statement',
      ),
      captured(
        String.raw`${statementStart}(${only(t.Publish, t.Unpublish)})(?=\s+(?:${LETTER}|\.|\x60[^\x60]*\x60)+(?:\s+to\b|\s*;))`,
        'keyword.other.statement',
      ),
      captured(
        String.raw`${statementStart}(${only(t.History)})\s+(${LETTER}+|\x60[^\x60]*\x60)\s+(${only(t.Of)})`,
        'keyword.other.statement',
        'variable.other',
        'keyword.other',
      ),
      captured(
        String.raw`${stepStart}(?:(${only(t.Blocking)})\s+)?(${only(t.Test)})(?=\s+(?:${LETTER}+|\x60[^\x60]*\x60)\s*(?:=|$))`,
        'storage.modifier',
        'keyword.other.statement',
      ),
      captured(
        String.raw`${statementStart}(${only(t.Explain)})\s+(${only(t.Missing)})(?=\s+(?:${name}|[(\[]|<<))`,
        'keyword.other.statement',
        'keyword.other',
      ),
      captured(String.raw`(${only(t.From, t.To)})\s+(${only(t.Env)})(?=\s*')`, 'keyword.other', 'keyword.other'),
      captured(String.raw`(?<=\{)\s*(${only(t.Table)})(?=\s+${name})`, 'keyword.other.statement'),
      captured(String.raw`(?<==)\s*(${only(t.Union)})(?=\s+${name})`, 'keyword.other'),
      captured(
        String.raw`${statementStart}(${wordsWhere((type) => isA(type, t.StatementWord) && type !== t.Test && type !== t.Blocking)})(?!\s*(?:[.,:=<>+*?|)\]}]|/[^/*]))`,
        'keyword.other.statement',
      ),
      captured(String.raw`(${only(t.Let)})\s+(?!${reserved})(${LETTER}+)`, 'keyword.control', 'entity.name.function'),
      token('keyword.control', String.raw`${only(t.Group, t.Order)}(?=\s+${only(t.By)})`),
      token('keyword.other', String.raw`${wordsWhere(isClauseWord)}(?=\s+(?!${reserved})(?:${LETTER}|['${'`'}]))`),
      token('keyword.other', String.raw`${only(t.With)}(?=\s*\()`),
      captured(
        String.raw`(?<=:)\s*((?:${only(t.Bag)}\s+)*${whole(String.raw`\p{Lu}${LETTER}*`)}(?<!Void)(?:\(\d+\))?\??)(?:\s+(${only(t.Key)}))?`,
        'support.type',
        'storage.modifier',
      ),
      token(
        'constant.language',
        wordsWhere((type) => isA(type, t.Literal)),
      ),
      token(
        'keyword.operator.word',
        wordsWhere((type) => isOperatorWord(type) || type === t.Not),
      ),
      token('keyword.control', reserved),
      token('variable.other', `${LETTER}+`),
      token('keyword.operator', operators()),
    ],
  };
}
