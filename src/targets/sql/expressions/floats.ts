import { decimal, INT, STRING, type Type } from '../../../core/typed/type.ts';
import { type Translation, type Translations, templated, type Writer } from './writer.ts';

/** Casts a Float by way of its printed digits. The cast from text rounds halves away from zero. */
function printedAs(writer: Writer, x: string, type: Type): string {
  return writer.cast(writer.use('printed', x), type);
}

/** Rounds a Float to an Int. From about 2^53 on it is whole already, and iql takes its printed digits. */
const whole =
  (rounded: (writer: Writer, x: string) => string): Translation =>
  (writer, [{ sql }]) =>
    writer.shared([sql], ([x]) => {
      const large = writer.cast(printedAs(writer, x, decimal(0)), INT);
      return `case when abs(${x}) < 9e15 then ${writer.cast(rounded(writer, x), INT)} else ${large} end`;
    });

/** Prints a Float as JavaScript does, with an exponent only below 1e-6 and from 1e21 on. */
const floatToString: Translation = (writer, [{ sql }]) =>
  writer.named([sql], ([x]) =>
    writer.named([`lower(${writer.use('printed', x)})`], ([printed]) => {
      const trimmed = (text: string) =>
        writer.use('matchedGroup', text, writer.whole('(-?[0-9]+(?:[.][0-9]*[1-9])?)[.]?0*'));
      const plain = (scale: number) => trimmed(writer.cast(writer.cast(printed, decimal(scale)), STRING));
      const exponent = writer.use('matchedGroup', printed, writer.dialect.text('e[+-]?0*([0-9]+)'));
      const scientific = `${trimmed(`split_part(${printed}, 'e', 1)`)} || case when abs(${x}) < 1 then 'e-' else 'e+' end || ${exponent}`;
      return `case when ${x} = 0 then '0' when abs(${x}) < 1e-6 or abs(${x}) >= 1e21 then ${scientific} when abs(${x}) < 1e15 then ${plain(22)} else ${plain(2)} end`;
    }),
  );

export const FLOATS: Translations = {
  ...templated('addFloat', 'subtractFloat', 'multiplyFloat', 'divideFloat', 'negateFloat', 'absFloat'),
  ...templated('sqrt', 'exp', 'ln', 'pow'),
  truncateFloat: whole((writer, x) => writer.use('truncated', x)),
  floorFloat: whole((_, x) => `floor(${x})`),
  ceilFloat: whole((_, x) => `ceil(${x})`),
  roundFloat(writer, [x], type) {
    return type.kind === 'int'
      ? writer.cast(printedAs(writer, x.sql, decimal(0)), INT)
      : printedAs(writer, x.sql, type);
  },
  floatToString,
};
