import { execFileSync } from 'node:child_process';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { figure, judged, printTable } from '../report.mjs';
import { geometricMean, median, reportWrong } from '../sample.mjs';
import { NUMBERS } from '../tpch/scripts.mjs';

const STREAM = fileURLToPath(new URL('../tpch/stream.mjs', import.meta.url));

/** `against` is the form in which the baseline takes the same rows. It has no Arrow. */
const FORMS = [
  { form: 'single', title: 'One by one', against: 'single', wanted: 3 },
  { form: 'batches', title: 'In batches', against: 'batches', wanted: 4 },
  { form: 'arrow', title: 'As Arrow', against: 'single', wanted: 14 },
];

const measure = (...args) =>
  JSON.parse(execFileSync(process.execPath, [STREAM, ...args], { stdio: ['ignore', 'pipe', 'inherit'] }));

export function stream({ question: numbers = NUMBERS, repeat, baseline }) {
  const digests = [];
  const rates = (form, ...options) => {
    const rounds = Array.from({ length: repeat }, () => measure(form, ...numbers, ...options));
    return numbers.map((number, i) => {
      digests[i] ??= rounds[0][i].digest;
      if (rounds.some((round) => round[i].digest !== digests[i])) reportWrong(`Q${number} differs: ${form} ${options}`);
      return median(rounds.map((round) => round[i].rate));
    });
  };
  const ours = FORMS.map(({ form }) => rates(form));
  printTable(
    'Whole rows streamed into a view with a subscriber, a second of processor time',
    ['Question', ...FORMS.map(({ title }) => title)],
    [
      ...numbers.map((number, i) => [`Q${number}`, ...ours.map((all) => figure(all[i]))]),
      ['Mean', ...ours.map((all) => figure(geometricMean(all)))],
    ],
  );
  if (baseline) {
    const library = resolve(baseline, 'dist/index.js');
    const theirs = { single: rates('single', '--library', library), batches: rates('batches', '--library', library) };
    printTable(
      'The geometric means, against the baseline',
      ['Rows', 'Baseline', 'Ratio', 'Target', 'Result'],
      FORMS.map(({ title, against, wanted }, i) => {
        const former = geometricMean(theirs[against]);
        return [title, figure(former), ...judged(geometricMean(ours[i]) / former, 'at least', wanted)];
      }),
    );
  }
  reportSubscriber();
}

/** Q1 changes a row of its view with nearly every row. The first of the rounds in each process warms it. */
function reportSubscriber() {
  const [heard, unheard] = [[], ['--no-subscriber']].map((options) =>
    median(
      measure('single', '1', '1', '1', '1', ...options)
        .slice(1)
        .map(({ rate }) => rate),
    ),
  );
  printTable(
    'What a subscriber costs Q1, one row at a time',
    ['Without', 'With', 'Share lost', 'Target', 'Result'],
    [[figure(unheard), figure(heard), ...judged(1 - heard / unheard, 'at most', 0.22)]],
  );
}
