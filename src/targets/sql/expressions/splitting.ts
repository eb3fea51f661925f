// A list that `split` gives is never made. Its pieces are cut from the text, one at a time.
import { INT } from '../../../core/typed/type.ts';
import { isCall, isConstant, type Scalar } from '../../../plan/algebra/scalar.ts';
import { jsonItems } from './json.ts';
import { allMatches } from './regex.ts';
import { withoutDefault } from './unrolling.ts';
import type { Operand, Writer } from './writer.ts';

export interface Pieces {
  /** SQL for how many pieces there are. For an empty list it may also be null, or below 0. */
  readonly count: string;
  /** The piece at a place from 0, which must be below `count`. */
  at(place: string): string;
}

type OperandOf = (scalar: Scalar) => Operand;

function split(writer: Writer, separator: Operand, text: Operand): Pieces {
  const either = (ofCharacters: string, ofParts: string) => {
    if (separator.constant !== undefined) return separator.constant === '' ? ofCharacters : ofParts;
    return `case when $1 = '' then ${ofCharacters} when $1 <> '' then ${ofParts} end`;
  };
  const separators = writer.use('wholeQuotient', "(length($2) - length(replace($2, $1, '')))", 'nullif(length($1), 0)');
  const place = 'cast($3 + 1 as integer)';
  return {
    count: writer.cast(writer.fill(either('length($2)', `${separators} + 1`), separator.sql, text.sql), INT),
    at: (index) =>
      writer.fill(either(`substr($2, ${place}, 1)`, `split_part($2, $1, ${place})`), separator.sql, text.sql, index),
  };
}

/** Null unless the list is a `split`, `extractAll` or `jsonItems`, perhaps reversed or with some pieces skipped. */
export function piecesOf(writer: Writer, given: Scalar, operand: OperandOf): Pieces | null {
  const list = withoutDefault(given);
  const { args } = list;
  if (isCall(list, 'split')) return split(writer, operand(args[0]), operand(args[1]));
  if (isCall(list, 'extractAll')) return allMatches(writer, operand(args[0]), operand(args[1]));
  if (isCall(list, 'jsonItems')) return jsonItems(writer, operand(args[0]), operand(args[1]));
  const whole = isCall(list, 'reverse', 'skip') && piecesOf(writer, args[args.length - 1], operand);
  if (!whole) return null;
  if (isCall(list, 'reverse')) return { ...whole, at: (place) => whole.at(`(${whole.count} - 1 - ${place})`) };
  const skipped = writer.clamped(operand(args[0]), 0, 1_000_000_000);
  return { count: `(${whole.count} - ${skipped})`, at: (place) => whole.at(`(${place} + ${skipped})`) };
}

/** The `head` or `size` of such a list; null for any other scalar. */
export function ofPieces(writer: Writer, scalar: Scalar, operand: OperandOf): string | null {
  const [list, step, seed] = scalar.args;
  if (isCall(scalar, 'head')) {
    const pieces = piecesOf(writer, list, operand);
    return pieces && `case when ${pieces.count} > 0 then ${pieces.at('0')} end`;
  }
  if (scalar.op !== 'loop' || scalar.loop !== 'fold' || step.op !== 'lambda' || !isConstant(seed, 0)) return null;
  const [one, rest] = isCall(step.args[0], 'addExact') ? step.args[0].args : [];
  const counts = rest?.op === 'variable' && rest.variable === step.parameters[1] && isConstant(one, 1);
  const pieces = counts && scalar.type.kind === 'int' && piecesOf(writer, list, operand);
  return pieces ? `greatest(${pieces.count}, 0)` : null;
}
