import type { SourceOptions } from '../../../core/typed/schema.ts';
import type { Failure } from '../../../core/values/failure.ts';
import { DATE_ORDERS } from '../../../core/values/moment.ts';
import { failureAt, showText } from '../../messages.ts';
import type { Sighting } from './cells.ts';

/**
 * A way of writing that a file does not declare: its decimal mark, or its order of day and month. Each cell allows a
 * set of the `choices`, held as bits, and a column's choice is settled when its cells together allow only one.
 */
export interface Convention {
  readonly option: 'decimal' | 'dates';
  readonly choices: readonly string[];
  readonly doubt: string;
}

export const DECIMAL: Convention = {
  option: 'decimal',
  choices: ['.', ','],
  doubt: 'has either a decimal mark or a thousands mark',
};

export const DATES: Convention = {
  option: 'dates',
  choices: DATE_ORDERS,
  doubt: 'can be read as more than one date',
};

/** The choices that are open before any cell has been read. */
export function openChoices({ option, choices }: Convention, options: SourceOptions): number {
  const given = options[option];
  return given === undefined ? (1 << choices.length) - 1 : 1 << choices.indexOf(given);
}

export function isSettled(choices: number): boolean {
  return choices !== 0 && (choices & (choices - 1)) === 0;
}

export function showChoices({ option, choices }: Convention, open: number): string {
  return choices
    .filter((_, i) => open & (1 << i))
    .map((choice) => `\`${option}: '${choice}'\``)
    .join(' or ');
}

export function unsettled(convention: Convention, open: number, column: string, cell: Sighting): Failure {
  return failureAt(
    cell.file,
    cell.line,
    `ambiguous-${convention.option}`,
    `${showText(cell.text)} in column ${showText(column)} ${convention.doubt}, and nothing settles which`,
    `say which, with the option ${showChoices(convention, open)}; if the column is text, declare it a String`,
  );
}
