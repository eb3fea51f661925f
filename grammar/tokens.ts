import { type IToken, type ITokenConfig, Lexer, type TokenType, tokenMatcher } from 'chevrotain';
import { matchForeignComment, matchOverflow, matchQuoted, matchUnicodeWord } from './matchers.ts';

/** Every token type. The lexer tries those with a pattern in this order, so the most frequent come early. */
export const vocabulary: TokenType[] = [];

/** The words that are not plain identifiers, by their spelling. */
export const words = new Map<string, TokenType>();

/** Chevrotain's `createToken` would repeat for each type what the lexer does once, and add 3 ms to every start. */
function define({ name, pattern = Lexer.NA, label, categories = [], group }: ITokenConfig): TokenType {
  const type: TokenType = { name, PATTERN: pattern, LABEL: label, CATEGORIES: [categories].flat(), LINE_BREAKS: false };
  if (group) type.GROUP = group;
  vocabulary.push(type);
  return type;
}

function symbol(name: string, spelling: string, ...categories: TokenType[]): TokenType {
  return define({ name, pattern: spelling, label: `\`${spelling}\``, categories });
}

/** The lexer reads every word as an identifier, and then looks it up in `words`. */
function word(spelling: string, ...categories: TokenType[]): TokenType {
  const type = define({ name: `${spelling}Word`, label: `\`${spelling}\``, categories });
  words.set(spelling, type);
  return type;
}

export function is(token: IToken, type: TokenType): boolean {
  return tokenMatcher(token, type);
}

// Categories

export const AtomStart = define({ name: 'AtomStart', label: 'an expression' });
/** A name or a reserved word. Both are allowed where only a name makes sense, as after a dot. */
export const Word = define({ name: 'Word', label: 'a name' });
export const Name = define({ name: 'Name', label: 'a name', categories: [Word, AtomStart] });
export const StatementWord = define({ name: 'StatementWord', categories: [Name] });
/** Opens a statement that may end with a block. */
export const BlockWord = define({ name: 'BlockWord' });
/** The first word of a step other than `apply`. */
export const Verb = define({ name: 'Verb', categories: [Name] });
export const Literal = define({ name: 'Literal', categories: [AtomStart] });
export const Numeral = define({ name: 'Numeral', label: 'a number', categories: [Literal] });
export const Text = define({ name: 'Text', label: 'a string', categories: [Literal] });
export const Operator = define({ name: 'Operator' });
export const Prefix = define({ name: 'Prefix' });
export const Direction = define({ name: 'Direction' });
export const Opener = define({ name: 'Opener', categories: [AtomStart] });
export const Closer = define({ name: 'Closer' });

// Words, literals and brackets

export const Overflow = define({ name: 'Overflow', pattern: matchOverflow });
export const LeftParen = symbol('LeftParen', '(', Opener);
export const RightParen = symbol('RightParen', ')', Closer);
export const LeftBracket = symbol('LeftBracket', '[', Opener);
export const RightBracket = symbol('RightBracket', ']', Closer);
export const LeftBrace = symbol('LeftBrace', '{', Opener);
export const RightBrace = symbol('RightBrace', '}', Closer);
export const Comma = symbol('Comma', ',');
export const Semicolon = symbol('Semicolon', ';');
export const Colon = symbol('Colon', ':');
define({ name: 'Space', pattern: /\s+/, group: Lexer.SKIPPED });
export const Identifier = define({
  name: 'Identifier',
  pattern: /[A-Za-z_]\w*(?![\w\x80-\uffff])/,
  categories: [Name],
});
/** Letters that follow a number belong to its token, so that `12abc` is one mistake. */
export const NumberLiteral = define({
  name: 'NumberLiteral',
  pattern: /\d+(?:\.\d+)?(?:[eE][+-]\d)?\w*/,
  categories: [Numeral],
});
export const StringLiteral = define({ name: 'StringLiteral', pattern: matchQuoted("'"), categories: [Text] });
export const QuotedName = define({ name: 'QuotedName', pattern: matchQuoted('`'), categories: [Name] });

// Symbols. Each comes before those that it starts with.

export const Ellipsis = symbol('Ellipsis', '...');
export const Dot = symbol('Dot', '.');
export const ForeignArrow = define({ name: 'ForeignArrow', pattern: '=>' });
/** `->` belongs in the head of a pathway. In an expression it gets the same hint as `=>`. */
export const LeadsTo = symbol('LeadsTo', '->', ForeignArrow);
/** Operators of other languages are read, so that a hint can show their operands. */
define({
  name: 'ForeignOperator',
  pattern: /===?|!==|&&|\|\||%/,
  categories: [Operator],
});
export const Equals = symbol('Equals', '=', Operator);
export const Arrow = symbol('Arrow', '<-', Operator);
export const SchemeOpen = define({ name: 'SchemeOpen', pattern: /<<(?!<)/, label: '`<<`', categories: [AtomStart] });
export const SchemeClose = symbol('SchemeClose', '>>');
export const Comment = define({
  name: 'Comment',
  pattern: /\/\/[^\r\n]*|\/\*[\s\S]*?\*\//,
  group: 'comments',
});
export const UnclosedComment = define({ name: 'UnclosedComment', pattern: /\/\*[\s\S]*/ });
export const ForeignComment = define({
  name: 'ForeignComment',
  pattern: (text, offset, tokens) => matchForeignComment(text, offset, () => endsOperand(tokens)),
  group: 'comments',
});
export const Difference = symbol('Difference', '--', Operator);
define({ name: 'OtherOperator', pattern: /\|>|!=|<>|<=?|>=?|\+\+?|\?\?|[*/]/, categories: [Operator] });
export const Minus = symbol('Minus', '-', Operator, Prefix);
export const Bar = symbol('Bar', '|');
export const Question = symbol('Question', '?');
symbol('Bang', '!', Prefix);

// Rare things

export const ForeignString = define({
  name: 'ForeignString',
  pattern: /"[^"\r\n]*"|[“”„][^“”„"\r\n]*[“”"]|[‘’][^‘’'\r\n]*[‘’']/,
  categories: [Text],
});
/** A quote or backtick that nothing closes, with the rest of its line. */
export const UnclosedQuote = define({ name: 'UnclosedQuote', pattern: /['`"][^\r\n]*/ });
/** Any word with or before a character outside ASCII. */
export const UnicodeIdentifier = define({ name: 'UnicodeIdentifier', pattern: matchUnicodeWord, categories: [Name] });
export const Unknown = define({ name: 'Unknown', pattern: /[\ud800-\udbff][\udc00-\udfff]|[\s\S]/ });
/** The `is` of SQL's `is null`. */
export const ForeignIs = define({ name: 'ForeignIs', categories: [Operator] });

// Reserved words

word('and', Word, Operator);
word('or', Word, Operator);
word('div', Word, Operator);
word('mod', Word, Operator);
word('true', Word, Literal);
word('false', Word, Literal);
word('null', Word, Literal);
word('Void', Word, Literal);
word('trace', Word, Prefix);
export const To = word('to', Word);
export const Not = word('not', Word, Prefix);
export const Lambda = word('lambda', Word);
export const Let = word('let', Word);
/** `in` counts as an operator only so that `x in xs` can be given a hint. */
export const In = word('in', Word, Operator);
export const If = word('if', Word);
export const Then = word('then', Word);
export const Else = word('else', Word);
export const By = word('by', Word);
word('asc', Word, Direction);
word('desc', Word, Direction);
export const Where = word('where', Word);

// Words that are names everywhere but in their own place

export const Table = word('table', StatementWord);
export const View = word('view', StatementWord);
export const Drop = word('drop', StatementWord);
export const Insert = word('insert', StatementWord);
export const Upsert = word('upsert', StatementWord);
export const Update = word('update', StatementWord);
export const Delete = word('delete', StatementWord, Verb);
export const Refresh = word('refresh', StatementWord);
export const Poll = word('poll', StatementWord);
export const Reload = word('reload', StatementWord);
export const Policy = word('policy', StatementWord);
export const Remote = word('remote', StatementWord);
export const Traceable = word('traceable', StatementWord);
export const Test = word('test', StatementWord);
export const Blocking = word('blocking', StatementWord);
export const Begin = word('begin', StatementWord);
export const Commit = word('commit', StatementWord);
export const Rollback = word('rollback', StatementWord);
export const Verify = word('verify', StatementWord);
export const Assert = word('assert', StatementWord);
export const Explain = word('explain', StatementWord);
export const Export = word('export', StatementWord);
export const Include = word('include', StatementWord);
export const Schema = word('schema', BlockWord, StatementWord);
export const Pathway = word('pathway', BlockWord, StatementWord);
export const Template = word('template', BlockWord, StatementWord);
export const Evolve = word('evolve', BlockWord, StatementWord);
export const Once = word('once', BlockWord, StatementWord);
export const Materialize = word('materialize', StatementWord);
for (const verb of ['add', 'extend', 'contract', 'addRel', 'addAtt', 'delRel', 'delAtt']) word(verb, Verb);
export const Rename = word('rename', Verb);
export const Apply = word('apply', Name);
export const Reverse = word('reverse', Name);
export const Union = word('union', Name);
export const History = word('history', Name);
export const Publish = word('publish', Name);
export const Unpublish = word('unpublish', Name);
export const Missing = word('missing', Name);
export const Of = word('of', Name);
export const Into = word('into', Name);
export const From = word('from', Name);
export const Env = word('env', Name);
export const SetWord = word('set', Name);
export const With = word('with', Name);
export const Key = word('key', Name);
export const References = word('references', Name);
export const Group = word('group', Name);
export const Order = word('order', Name);
export const Bag = word('Bag', Name);

/** Whether a binary operator could follow these tokens, whose words have not been looked up yet. */
function endsOperand(tokens: readonly IToken[]): boolean {
  const last = tokens.at(-1);
  if (!last) return false;
  const isField = tokens.at(-2)?.tokenType === Dot;
  const typed = {
    ...last,
    tokenTypeIdx: ((!isField && words.get(last.image)) || last.tokenType).tokenTypeIdx as number,
  };
  return is(typed, Name) || is(typed, Literal) || is(typed, Closer) || is(typed, SchemeClose);
}
