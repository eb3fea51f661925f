// Texts that spell numbers and moments, or nearly do.
import type { Random } from '../../property/generator/random.ts';

const rarely = (random: Random, ...options: string[]) => (random.chance(0.25) ? random.pick(options) : '');

export function numberText(random: Random): string {
  const bodies =
    "0 7 007 12 1.0 1.50 .5 ,5 5. 1,5 1.200 1,200 0,200 1.234.567 1,234,567.25 1.234,5 12,34,567 1'234 1,23,4 １２．５";
  const body = random.pick([...bodies.split(' '), '1 234', '1\u00a0234,00', '1 23', '1 234.567', '']);
  const [open, close] = random.chance(0.2) ? [random.pick(['(', '(', '$(', 'US$ (', '-$(']), ')'] : ['', ''];
  const before =
    rarely(random, '-', '+', '−', '--', '(', '- ') + rarely(random, '$', '€ ', '£-', 'x', '＄', 'R$  ', 'USA$', 'R€');
  const after = rarely(random, 'e3', 'E-2', 'e+01', 'e-400', 'e-1001', 'e') + rarely(random, '%', ' %', ' €', '-');
  return rarely(random, ' ', '\t') + open + before + body + after + close + rarely(random, ' ', '\n');
}

export function momentText(random: Random): string {
  const small = () => random.pick(['1', '01', '02', '5', '12', '13', '29', '31', '00']);
  const year = () => random.pick(['2024', '2023', '1999', '24', '69', '68', '0001', '9999', '202']);
  const name = () => random.pick(['Jan', 'feb', 'MARCH', 'Sept', 'Dec.', 'may', 'Janx']);
  const [mark, gap] = [random.pick(['-', '-', '/', '.', '. ', ' ']), random.pick([' ', ' ', '-', '', ', '])];
  const date = random.pick([
    [year(), small(), small()].join(mark),
    [small(), small(), year()].join(mark),
    [small() + rarely(random, 'th', '.'), name(), year()].join(gap),
    `${name()} ${rarely(random, ' ', '  ')}${small()}${rarely(random, 'st')}${gap}${year()}`,
    [year(), name(), small()].join(gap),
    year() + small() + small(),
  ]);
  const clock = random.pick(['T10:00:00', ' 4:30', ', 12:05:09.25', ' 00:00', '  23:59:59,1234567', ' 24:00', ' 9:60']);
  const time =
    clock +
    rarely(random, ' PM', 'am', '\u202fpm') +
    rarely(random, ' UTC', 'Z') +
    rarely(random, '+02', ' -0530', '+24');
  return rarely(random, ' ', 'Mon, ', 'friday ') + date + (random.chance(0.5) ? time : '') + rarely(random, ' ');
}

export const listOfTexts = (texts: string[]) => `[${[...new Set(texts)].map((it) => `'${it.replaceAll("'", "''")}'`)}]`;
