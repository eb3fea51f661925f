import type { Diagnostic, Span } from './diagnostic.ts';
import { displayWidth, escapeControls, paint as painted, type Style } from './display.ts';
import { positionAt } from './locate.ts';

/** How much of a long line is shown, in UTF-16 units: before the place, and from its start on. */
const SHOWN_BEFORE = 100;
const SHOWN_FROM = 100;

type Paint = (style: Style, text: string) => string;
type Measure = (text: string) => number;

/** The message, the marked line, the notes and the hint, without a final line break. */
export function renderDiagnostic(diagnostic: Diagnostic, appearance: { colour: boolean }): string {
  return renderMeasured(diagnostic, appearance, displayWidth);
}

/** As `renderDiagnostic`, for callers that must do without the large table of the widths of characters. */
export function renderMeasured(diagnostic: Diagnostic, appearance: { colour: boolean }, widthOf: Measure): string {
  const paint: Paint = (style, text) => painted(appearance, style, text);
  const lines = [
    ...markedMessage(diagnostic.severity, diagnostic.message, diagnostic.span, paint, widthOf),
    ...(diagnostic.notes ?? []).flatMap((note) => markedMessage('note', note.message, note.span, paint, widthOf)),
  ];
  if (diagnostic.hint) lines.push(`${paint('hint', 'hint:')} ${printable(diagnostic.hint, '      ')}`);
  return lines.join('\n');
}

function markedMessage(
  kind: 'error' | 'warning' | 'note',
  message: string,
  span: Span,
  paint: Paint,
  widthOf: Measure,
): string[] {
  const { line, column, lineStart } = positionAt(span.file, span.start);
  const { name, isStored } = span.file;
  const place = paint(
    'strong',
    escapeControls(isStored ? `stored definition, from ${name}:` : `${name}:${line}:${column}:`),
  );
  const number = isStored ? '' : String(line);
  const { before, marked, after } = excerpt(span, lineStart);
  const marks = '^'.repeat(Math.max(1, widthOf(marked)));
  return [
    `${place} ${paint(kind, `${kind}:`)} ${paint('strong', printable(message, '  '))}`,
    `${paint('gutter', ` ${number} |`)} ${before}${marked}${after}`.trimEnd(),
    `${paint('gutter', ` ${' '.repeat(number.length)} |`)} ${' '.repeat(widthOf(before))}${paint(kind, marks)}`,
  ];
}

/** The printable pieces of the first line of `span`. */
function excerpt({ file: { text }, start, end }: Span, lineStart: number) {
  const place = Math.max(lineStart, Math.min(start, text.length));
  const from = characterStart(text, Math.max(lineStart, place - SHOWN_BEFORE));
  const [rest] = text.slice(place, characterStart(text, place + SHOWN_FROM)).split(/[\r\n]/, 1);
  const lineGoesOn = /[^\r\n]/.test(text.charAt(place + rest.length));
  const markedLength = Math.max(0, end - place);
  return {
    before: (from > lineStart ? '…' : '') + printableLine(text.slice(from, place)),
    marked: printableLine(rest.slice(0, markedLength)),
    after: printableLine(rest.slice(markedLength)) + (lineGoesOn ? '…' : ''),
  };
}

function characterStart(text: string, offset: number): number {
  return (text.codePointAt(offset - 1) ?? 0) > 0xffff ? offset - 1 : offset;
}

function printableLine(line: string): string {
  return escapeControls(line.replaceAll('\t', '    '));
}

/** Later lines are indented, so that no text in a message can pass for the start of another diagnostic. */
function printable(message: string, indent: string): string {
  return message.split('\n').map(escapeControls).join(`\n${indent}`);
}
