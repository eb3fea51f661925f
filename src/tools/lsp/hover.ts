import type { Hover } from 'vscode-languageserver';
import { isCollection, showName, showType, type Type } from '../../core/typed/type.ts';
import { viewWords } from '../../language/checker/catalog/catalog.ts';
import type { Meaning } from '../../language/checker/context/meaning.ts';
import type { Occurrence } from '../../language/checker/context/observations.ts';
import { parametersOf } from '../../language/checker/context/wording.ts';
import { rangeOf } from './scripts.ts';

const WIDTH = 70;
const MOST_LINES = 100;

export function hover(occurrence: Occurrence): Hover | null {
  const lines = (occurrence.function ? signature(occurrence) : typings(occurrence)).join('\n').split('\n');
  if (!lines[0]) return null;
  if (lines.length > MOST_LINES) lines.splice(MOST_LINES, Infinity, '…');
  const doc = occurrence.library?.doc.replaceAll('\n', '\n\n') ?? occurrence.description;
  const value = [['```iql', ...lines, '```'].join('\n'), doc].filter(Boolean).join('\n\n');
  return { contents: { kind: 'markdown', value }, range: rangeOf(occurrence.name.span) };
}

/** Inside a generic function, a line for each type that its calls give the name. */
function typings({
  kind,
  name,
  types,
  uses,
  test = uses[0]?.test,
  isHistory = uses[0]?.isHistory,
}: Occurrence): string[] {
  if (kind === 'schema' || kind === 'pathway' || kind === 'template') return [`${kind} ${showName(name.text)}`];
  const word = test
    ? `${viewWords({ test })} `
    : kind === 'table' || kind === 'view' || kind === 'let'
      ? `${isHistory ? 'history' : kind} `
      : '';
  const known = types.length > 0 ? types : (uses[0]?.types ?? []);
  return [...new Set(known.map((type) => `${word}${showName(name.text)}: ${laidOut(type, '')}`))];
}

function signature({ name, function: fn, call }: Occurrence): string[] {
  const parameters = fn ? parametersOf(fn) : [];
  const head = [showName(name.text), ...parameters].join(' ');
  if (!call || (call.result.kind !== 'function' && call.result.type.kind === 'unknown')) return [head];
  const args = call.args.slice(-parameters.length);
  const shown = (meaning: Meaning) => (meaning.kind === 'function' ? 'a function' : laidOut(meaning.type, '  '));
  return [head, ...args.map(({ value }, i) => `  ${parameters[i]}: ${shown(value)}`), `  gives ${shown(call.result)}`];
}

/** A record that is too wide has a line for each field. */
function laidOut(type: Type, indent: string): string {
  const flat = showType(type);
  if (flat.length <= WIDTH || (type.nullable && type.kind === 'bag')) return flat;
  const mark = type.nullable ? '?' : '';
  if (isCollection(type)) {
    const element = laidOut(type.element, indent);
    return type.kind === 'bag' ? `Bag ${element}` : `[${element}]${mark}`;
  }
  if (type.kind !== 'struct' || !type.names) return flat;
  const inner = `${indent}  `;
  const fields = type.names.map((name, i) => `${inner}${showName(name)}: ${laidOut(type.fields[i], inner)},\n`);
  return `(\n${fields.join('')}${indent})${mark}`;
}
