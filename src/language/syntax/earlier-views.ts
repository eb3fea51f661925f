// Lets an editor parse a new version of a script without parsing the views that the edit has left alone.

import * as t from '../../../grammar/tokens.ts';
import type { Expression, Statement } from './ast.ts';
import { indentOf } from './boundaries.ts';
import type { Cursor } from './cursor.ts';
import { Mover } from './moved.ts';
import { isUnclosed } from './scan.ts';
import { textOf } from './source-text.ts';
import { type ViewStatement, withValue } from './unparsed.ts';

/** For how many versions a view is kept after it was last seen. An open quote or comment may hide it for a while. */
const LIFETIME = 30;
/** A longer view is parsed each time, since a chain of operators in it may be too deep to copy. */
const MOST_TOKENS = 2000;

interface EarlierView {
  readonly view: ViewStatement;
  readonly text: string;
  /** It decides whether a line goes on with the statement. */
  readonly indent: number;
  readonly tokenCount: number;
  lastSeen: number;
}

/** The views without mistakes in the recent versions of one script. Each is followed by `;`. */
export class EarlierViews {
  /** By their first three tokens, among which is the name. */
  private readonly views = new Map<string, EarlierView>();
  private added = new Map<string, EarlierView>();
  private version = 0;

  /** What parsing the next statement would give, if that is known. */
  find(cursor: Cursor): { readonly view: ViewStatement; readonly tokenCount: number } | undefined {
    const known = this.views.get(openingAt(cursor, 1));
    if (!known) return undefined;
    const { file } = cursor;
    const { view, text, indent, tokenCount } = known;
    const first = cursor.peek(1);
    if (!file.text.startsWith(text, first.startOffset) || (indentOf(file.text, first) ?? 0) !== indent)
      return undefined;
    const last = cursor.peek(tokenCount);
    if (last.startOffset + last.image.length !== first.startOffset + text.length) return undefined;
    if (!isClosed(cursor, 1, tokenCount)) return undefined;
    known.lastSeen = this.version;
    return { view: movedView(view, new Mover(file, first.startOffset - view.span.start)), tokenCount };
  }

  /** Takes note of the statement that has just been read without a mistake. */
  add(cursor: Cursor, view: Statement): void {
    if (view.kind !== 'view') return;
    let first = 0;
    while (cursor.peek(first) !== cursor.statementStart) first--;
    if (-first >= MOST_TOKENS || !isClosed(cursor, first, 0)) return;
    const indent = indentOf(cursor.file.text, cursor.statementStart) ?? 0;
    const known = { view, text: textOf(view.span), indent, tokenCount: 1 - first, lastSeen: this.version };
    this.added.set(openingAt(cursor, first), known);
  }

  /** A version's views are kept only if they `standAlone`: if none may owe its soundness to a name bound elsewhere. */
  endVersion(standAlone: boolean): void {
    if (standAlone) for (const [opening, known] of this.added) this.views.set(opening, known);
    this.added = new Map();
    this.version++;
    for (const [opening, { lastSeen }] of this.views)
      if (lastSeen + LIFETIME < this.version) this.views.delete(opening);
  }
}

function openingAt(cursor: Cursor, distance: number): string {
  return `${cursor.peek(distance).image} ${cursor.peek(distance + 1).image} ${cursor.peek(distance + 2).image}`;
}

/** Whether `;` follows the tokens, and none of them is an open quote, which the text after them could close. */
function isClosed(cursor: Cursor, first: number, last: number): boolean {
  for (let distance = first; distance <= last; distance++) if (isUnclosed(cursor.peek(distance))) return false;
  return cursor.at(t.Semicolon, last + 1);
}

/** The value is copied only when it is read. */
function movedView(original: ViewStatement, mover: Mover): ViewStatement {
  const { kind, name, span, traceable, test } = original;
  let value: Expression | undefined;
  return withValue({ kind, name: mover.name(name), span: mover.span(span), traceable, test, original }, () => {
    value ??= mover.expression(original.value);
    return value;
  });
}
