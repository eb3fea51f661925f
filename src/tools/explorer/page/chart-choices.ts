import { AGGREGATES, type Chart, type Choices } from '../chart/protocol.ts';
import { html, quiet } from './dom.ts';

const LABELS = { x: 'X', y: 'Y', series: 'Series', aggregate: 'Aggregate' };

/** The boxes above a chart. */
export class ChartChoices {
  readonly element = html('div', { class: 'choices' });
  private readonly boxes = new Map<keyof Choices, HTMLSelectElement>();
  private choices: Choices | undefined;

  constructor(choose: (choices: Choices) => void) {
    for (const [name, label] of Object.entries(LABELS) as [keyof Choices, string][]) {
      const box = html('select', { 'aria-label': label });
      box.addEventListener('change', () => {
        this.choices = changed(this.choices as Choices, name, box.value);
        choose(this.choices);
      });
      this.boxes.set(name, box);
      this.element.append(html('label', {}, quiet(label), box));
    }
    this.element.hidden = true;
  }

  show({ columns, choices }: Chart): void {
    this.choices = choices;
    const scalars = columns.filter(({ kind }) => kind !== 'nested').map(({ name }) => name);
    const numbers = columns.filter(({ kind }) => kind === 'number').map(({ name }) => name);
    const offers = {
      x: scalars,
      y: ['', ...numbers],
      series: ['', ...scalars.filter((name) => name !== choices.x)],
      aggregate: numbers.length > 0 ? AGGREGATES : ['count'],
    };
    for (const [name, box] of this.boxes) {
      const options = offers[name].map((value) => new Option(value || (name === 'y' ? '(rows)' : '(none)'), value));
      // A commit must not close a list that is open.
      if (options.length !== box.length || options.some(({ value }, i) => value !== box.options[i].value))
        box.replaceChildren(...options);
      box.value = choices[name];
    }
    this.element.hidden = false;
  }
}

/** Rows are counted and columns are not, so a change of `y` may change the aggregate. */
function changed(choices: Choices, name: keyof Choices, value: string): Choices {
  const next = { ...choices, [name]: value };
  if (name !== 'y' || (value !== '' && choices.aggregate !== 'count')) return next;
  return { ...next, aggregate: value === '' ? 'count' : 'sum' };
}
