// A spreadsheet that opens a CSV file runs some texts as formulas. An apostrophe in front keeps them text.
// A text that already has apostrophes before a formula gets one more, so that every text reads back as it was.

export const OPENS_FORMULA = /^\s*[-+=@－＋＝＠]./su;
/** A signed number or a phone number: nothing in it can name a function, a cell or a program. */
export const SIGNED_NUMBER = /^\s*[-+]\p{Sc}?[-\d\s.,'’()/]*(?:(?<=\d)[eE][-+]?\d+|[%\p{Sc}]\s*)?$/u;

export function isFormula(text: string): boolean {
  return OPENS_FORMULA.test(text) && !SIGNED_NUMBER.test(text);
}

/** The text as it is written to a CSV or TSV file. */
export function escapeFormula(text: string): string {
  return isFormula(text.replace(/^'+/, '')) ? `'${text}` : text;
}

/** The inverse of `escapeFormula`. */
export function unescapeFormula(text: string): string {
  return text.startsWith("'") && isFormula(text.replace(/^'+/, '')) ? text.slice(1) : text;
}

/** Stricter than `escapeFormula`, for text that goes to a spreadsheet and is not read back: `-1-1` and `+44 20` stay text too. */
export function asSpreadsheetText(text: string): string {
  return /^[-+=@\t\r]/.test(text) || isFormula(text) ? `'${text}` : text;
}
