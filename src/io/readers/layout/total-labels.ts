// The words by which a row says that it is a total.
import type { SampleRow } from './sample.ts';

const TOTAL_WORDS = new Set(
  [
    'tot total totals totale totales totalt totali totalen totaux totaal eindtotaal subtotaal subtotal subtotals subtotale grandtotal',
    'sum sums overall samtals samlet ialt summa yhteensä summe summen endsumme zwischensumme insgesamt zusammen ergebnis',
    'teilergebnis somme ensemble soma somma suma som razem ogółem łącznie celkem spolu összesen ukupno skupaj kokku kopā viso',
    'toplam jumlah tổng итог итого всего всього разом сумма общо укупно σύνολο المجموع الإجمالي جمع סהכ कुल 합계 총계 소계 計 计 σ ∑',
  ].flatMap((line) => line.split(' ')),
);
/** Compounds, and scripts without spaces between words. `All` is what pandas calls a margin. */
const TOTAL_PHRASE = /^gesamt|^i alt\b|[合総總总小][計计]|^รวม|^all(?: [a-z]+)?$/;
/** It finds each of those in a whole text, and some more. */
export const ANY_TOTAL = new RegExp(
  `(?<![a-z])(?:(?:${[...TOTAL_WORDS].join('|')}|all)(?![a-z])|gesamt|i alt|รวม)|[計计]`,
);
const SUBTOTAL = /sub-?tot|sous-total|zwischensumme|teilergebnis|小[計计]|소계/i;
const BETWEEN_WORDS = /[\s!-@[-`{-~]+/;
const LONGEST_LABEL = 60;

type Texts = Pick<SampleRow, 'texts' | 'filled'>;

export function isTotalLabel(text: string): boolean {
  if (text.length > LONGEST_LABEL || !Number.isNaN(Number(text))) return false;
  const label = text.trim().toLowerCase().replace(/["״]/g, '');
  return TOTAL_PHRASE.test(label) || label.split(BETWEEN_WORDS).some((word) => TOTAL_WORDS.has(word));
}

/** False only if no cell in this text of many rows is a total's label. */
export function mayHaveTotalLabel(text: string): boolean {
  return ANY_TOTAL.test(text.toLowerCase().replace(/["״]/g, ''));
}

export function hasTotalLabel({ texts }: Texts): boolean {
  return texts.some(isTotalLabel);
}

/** `Grand total` does, and `Total users` does not. */
export function saysOnlyTotal({ texts }: Texts): boolean {
  const words = (texts.find(isTotalLabel) ?? '').split(BETWEEN_WORDS).filter(Boolean);
  return words.every((word) => isTotalLabel(word) || /^grand$/i.test(word));
}

/** In statistics, `2020,Total,3` below `2020,Men,2` is a row like any other: it has all its cells, and shares a key. */
export function isCategory(row: Texts, above: Texts): boolean {
  const sharesKey = row.texts.some((text, i) => text.trim() !== '' && text === above.texts[i]);
  return sharesKey && row.filled >= above.filled && !row.texts.some((text) => SUBTOTAL.test(text));
}

/** Whether the label has no other use. `Grand total` and `Total: Account` have none, but `Total` is also a firm. */
export function isReservedLabel(text: string): boolean {
  const [, word = ''] = /^\s*(?:grand\s+(?=\p{L}+\W*$)|(?=\p{L}+:))(\p{L}+)/iu.exec(text) ?? [];
  return isTotalLabel(text) && TOTAL_WORDS.has(word.toLowerCase());
}
