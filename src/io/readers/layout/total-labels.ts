// The words by which a row says that it is a total, a mean or another summary.
import { isEmpty, type SampleRow } from './sample.ts';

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
/** These are also names, codes or plain words, so they mark a total only above its sums. */
const HAS_OTHER_USES = /^\W*(?:all|ensemble|ergebnis|overall|som|soma|somme|sum|suma|summa|tot|viso)\W*$/i;
/** It has no anchors, so that it finds a label in a text of many rows too. */
const MEAN =
  /(?<!\p{L}|(?:above|below)[ -])(?:(?:averages?|avg|means?|moyennes?|média|promedio|gemiddelde?|medelvärde|gjennomsnitt|gennemsnit|średnia|среднее)(?!\p{L})|durchschnitt|mittelwert)|(?<!\p{L} ?)media(?! ?\p{L})|平均|평균/iu;
const STATISTIC =
  /^(?:median|min(?:imum)?|max(?:imum)?|count|std|st\.? ?dev|standard deviation|variance|(?:closing )?balance|saldo)(?!\p{L})/iu;
const BETWEEN_WORDS = /[\s!-@[-`{-~]+/;
const LONGEST_LABEL = 60;

type Texts = Pick<SampleRow, 'texts' | 'filled'>;

export function isTotalLabel(text: string): boolean {
  if (text.length > LONGEST_LABEL || !Number.isNaN(Number(text))) return false;
  const label = text.trim().toLowerCase().replace(/["״]/g, '');
  return TOTAL_PHRASE.test(label) || label.split(BETWEEN_WORDS).some((word) => TOTAL_WORDS.has(word));
}

export function isMeanLabel(text: string): boolean {
  return text.length <= LONGEST_LABEL && MEAN.test(text);
}

/** Whether it is that of a row which may stand beside the totals. */
export function isSummaryLabel(text: string): boolean {
  return isMeanLabel(text) || STATISTIC.test(text);
}

/** False only if no cell in this text of many rows is the label of a total or a mean. */
export function mayHaveTotalLabel(text: string): boolean {
  return ANY_TOTAL.test(text.toLowerCase().replace(/["״]/g, '')) || MEAN.test(text);
}

/** Whether the row starts with a word for total that is seldom anything else. */
export function startsAsTotal({ texts, kinds }: SampleRow): boolean {
  const first = texts[kinds.findIndex((kind) => !isEmpty(kind))] ?? '';
  return isTotalLabel(first) && !HAS_OTHER_USES.test(first);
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
