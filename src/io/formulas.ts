// A spreadsheet that opens a CSV file runs some texts as formulas. An apostrophe in front keeps them text.
// A text that already has apostrophes before a formula gets one more, so that every text reads back as it was.

const OPENS_FORMULA = /^\s*[-+=@－＋＝＠]./su;
/** A signed number or a phone number: nothing in it can name a function, a cell or a program. */
const SIGNED_NUMBER = /^\s*[-+]\p{Sc}?[-\d\s.,'’()/]*(?:(?<=\d)[eE][-+]?\d+|[%\p{Sc}]\s*)?$/u;

/** The texts before which an apostrophe is a guard, and no part of the text. Every formula is among them. */
export const GUARDED = /^(?:[\t\r]|\s*[-+=@－＋＝＠].)/su;

const isGuarded = (text: string) => GUARDED.test(text.replace(/^'+/, ''));

export function isFormula(text: string): boolean {
  return OPENS_FORMULA.test(text) && !SIGNED_NUMBER.test(text);
}

/** The text as it is exported to a CSV or TSV file. Signed numbers stay as they are, for programs that parse the file. */
export function escapeFormula(text: string): string {
  return (text.startsWith("'") ? isGuarded(text) : isFormula(text)) ? `'${text}` : text;
}

/** Stricter than `escapeFormula`, for text that is meant for a spreadsheet: `-1-1` and `+44 20` stay text too. */
export function asSpreadsheetText(text: string): string {
  return isGuarded(text) ? `'${text}` : text;
}

/** The inverse of both. */
export function unescapeFormula(text: string): string {
  return text.startsWith("'") && isGuarded(text) ? text.slice(1) : text;
}
