// Numbers from text: the spellings of `core/values/numeral.ts`, without what only JavaScript's patterns have.
import { decimal, fixedScale, INT, STRING, type Type } from '../../../core/typed/type.ts';
import { LONGEST_NUMBER } from '../../../core/values/numeral.ts';
import { groupOf, matchesAll, translated } from './matching.ts';
import type { Translations, Writer } from './writer.ts';

const NARROW = "0123456789()+-.,'$%eE";
const FULL_WIDTH = NARROW.replace(/./g, (it) => String.fromCharCode(it.charCodeAt(0) + 0xfee0));
const SPACERS = "'’ \u00a0\u2009\u202f";

const PLAIN = '[+-]?[0-9]+';
const FRACTIONAL = `${PLAIN}(?:[.][0-9]+)?`;
const EXPONENT = `[eE][-+]?0*(?:[0-9]{1,3}|${LONGEST_NUMBER})`;

/** Digits with this decimal mark, and either thousands marks or an exponent. */
function spelling(mark: string, other: string): string {
  const groups = [...other, ...SPACERS].map((it) => `(?:[${it}][0-9]{3})+`).join('|');
  const indian = mark === '.' ? '|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}' : '';
  const fraction = `[${mark}][0-9]+`;
  return `(?:[1-9][0-9]{0,2}(?:${groups})${indian})(?:${fraction})?|(?:[0-9]*${fraction}|[0-9]+)(?:${EXPONENT})?`;
}

/** All the characters of a kind, since PostgreSQL has no names for Unicode's classes. */
function charactersOf(kind: RegExp): string {
  let found = '';
  for (let code = 0; code < 0x20000; code++)
    if (kind.test(String.fromCodePoint(code))) found += String.fromCodePoint(code);
  return found;
}

let affixes: string | undefined;

/** The signs and units that may stand around a number, which is written as `0`. */
function affixPattern(): string {
  if (affixes) return affixes;
  const [currency, space] = [charactersOf(/\p{Sc}/u), `[${charactersOf(/\s/)}]`];
  const before = `(?:[A-Z]{1,2}[$]|[${currency}])${space}*`;
  const amount = `(?:${before}0|0(?:${space}?[%${currency}])?)`;
  affixes = `[-−+]?${amount}|${amount}-|[(]${amount}[)]|${before}(?:[-−]0|[(]0[)])|[-−+]${space}${before}0`;
  return affixes;
}

/** SQL for the parts of the number `digits / 10^scale`. */
interface Numeral {
  /** `-`, or empty. */
  readonly sign: string;
  readonly digits: string;
  readonly scale: string;
  readonly isPercentage: string;
}

/** `plain` of a text that matches `pattern`, `spelled` of any other that is a number in one way, and otherwise null. */
function read(
  writer: Writer,
  text: string,
  pattern: string,
  plain: (text: string) => string,
  spelled: (numeral: Numeral) => string,
): string {
  const end = writer.dialect.templates.textEnd;
  const group = (of: string, source: string) => groupOf(writer, of, source);
  const ofParts = (all: string, [before, after]: string[]) => {
    const middle = `substr(${all}, cast(length(${before}) as integer) + 1, cast(greatest(length(${all}) - length(${before}) - length(${after}), 0) as integer))`;
    return writer.named([middle, `${before} || '0' || ${after}`], ([body, around]) =>
      writer.named(
        [matchesAll(writer, body, spelling('.', ',')), matchesAll(writer, body, spelling(',', '.'))],
        ([withPoint, withComma]) => {
          const hasMark = writer.use('matches', body, "'[.,]'");
          const isSole = `(${withPoint} <> ${withComma} or ${withPoint} and not ${hasMark})`;
          const isPercentage = writer.use('contains', "'%'", around);
          const fraction = `case when ${withPoint} then ${group(body, '[.]([0-9]+)')} else ${group(body, ',([0-9]+)')} end`;
          const exponent = `cast(coalesce(nullif(${group(body, `[eE]([-+]?0*[0-9]{1,4})${end}`)}, ''), '0') as integer)`;
          const parts = [
            `case when ${writer.use('matches', around, "'[-−(]'")} then '-' else '' end`,
            translated(writer, group(body, '^([^eE]*)'), `.,${SPACERS}`, ''),
            `cast(length(${fraction}) - ${exponent} + case when ${isPercentage} then 2 else 0 end as integer)`,
          ];
          const result = writer.named(parts, ([sign, digits, scale]) => spelled({ sign, digits, scale, isPercentage }));
          const isNumber = `${isSole} and length(${all}) <= ${LONGEST_NUMBER} and ${matchesAll(writer, around, affixPattern())}`;
          return `case when ${isNumber} then ${result} end`;
        },
      ),
    );
  };
  return writer.shared([text], ([own]) => {
    const other = writer.named([translated(writer, writer.use('trim', own), FULL_WIDTH, NARROW)], ([all]) =>
      writer.named([group(all, '^([^0-9.,]*)'), group(all, `[0-9]([^0-9]*)${end}`)], (ends) => ofParts(all, ends)),
    );
    const hasDigit = writer.use('matches', own, "'[0-9０-９]'");
    return `case when ${matchesAll(writer, own, pattern)} then ${plain(own)} when ${hasDigit} then ${other} end`;
  });
}

/** The digits before the point, with their sign, and those after it. Each has at least one. */
function aroundPoint({ sign, digits, scale }: Numeral): [whole: string, fraction: string] {
  const places = `greatest(${scale}, 0)`;
  const whole = `left(${digits}, cast(greatest(length(${digits}) - ${places}, 0) as integer))`;
  return [
    `${sign} || '0' || ${whole} || repeat('0', greatest(-${scale}, 0))`,
    `right(repeat('0', ${places}) || ${digits}, ${places}) || '0'`,
  ];
}

/** `round` of `toDecimal` of a text. The cast rounds halves away from zero. */
export function roundedText(writer: Writer, text: string, type: Type): string {
  const digits = read(
    writer,
    text,
    FRACTIONAL,
    (own) => own,
    (numeral) => aroundPoint(numeral).join(" || '.' || "),
  );
  const rounded = writer.cast(digits, decimal(fixedScale(type)));
  return type.kind === 'int' ? writer.cast(rounded, type) : rounded;
}

export const NUMBER_TEXT: Translations = {
  textToInt(writer, [text]) {
    const ifWhole = (numeral: Numeral) => {
      const [whole, fraction] = aroundPoint(numeral);
      return `case when not ${numeral.isPercentage} and replace(${fraction}, '0', '') = '' then ${whole} end`;
    };
    return writer.cast(
      read(writer, text.sql, PLAIN, (own) => own, ifWhole),
      INT,
    );
  },
  textToFloat(writer, [text]) {
    const float = (own: string) => writer.use('readFloat', own);
    // A number that is spelled in another way than iql's own is null if it is too small for a Float.
    const spelled = ({ sign, digits, scale }: Numeral) => {
      const value = writer.named([`${sign} || ${digits} || 'e' || ${writer.cast(`-${scale}`, STRING)}`], ([it]) =>
        float(it),
      );
      return `case when replace(${digits}, '0', '') = '' then 0 else nullif(${value}, 0) end`;
    };
    return read(writer, text.sql, `${FRACTIONAL}(?:[eE][+-]?[0-9]+)?`, float, spelled);
  },
};
