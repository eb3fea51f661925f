import type { LocatedDiagnostic } from '../../../core/diagnostics/locate.ts';
import type { Answer, Result } from '../protocol.ts';
import { call, Latest } from './api.ts';
import { button, failure, html, part, quiet } from './dom.ts';
import { Grid } from './grid.ts';
import type { Inspector } from './inspector.ts';
import { currentPlace, go } from './place.ts';
import { ResultView } from './result.ts';
import { figure } from './words.ts';

/** The box for read-only queries. */
export class QueryBox {
  private readonly input = part<HTMLTextAreaElement>('text');
  private readonly progress = part('progress');
  private readonly stopButton = part('stop');
  private readonly results = part('results');
  private readonly latest = new Latest();
  /** The text whose results are shown, or are on their way. */
  private ran = '';
  private views: ResultView[] = [];

  constructor(private readonly inspector: Inspector) {
    part('run').addEventListener('click', () => this.run());
    this.stopButton.addEventListener('click', () => {
      this.latest.cancel();
      this.ended('Stopped');
    });
    this.input.addEventListener('input', () => this.mark([]));
    this.input.addEventListener('keydown', (event) => {
      if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) this.run();
    });
    this.mark([]);
  }

  focus(): void {
    this.input.focus();
  }

  /** Shows the query and the grids that the address has. A text that was never run stays until the query changes. */
  follow(): void {
    const { query } = currentPlace();
    if (query === this.ran) {
      for (const view of this.views) view.follow();
    } else if (query === '') {
      this.start('');
      this.ended('');
      this.results.replaceChildren();
    } else {
      this.input.value = query;
      this.mark([]);
      this.run();
    }
  }

  private start(text: string): void {
    this.ran = text;
    this.inspector.close();
    this.latest.cancel();
    for (const view of this.views.splice(0)) view.close();
  }

  private run(): void {
    const text = this.input.value;
    this.start(text);
    go({ query: text });
    this.progress.textContent = 'Running…';
    this.stopButton.hidden = false;
    this.latest.load({
      ask: (signal) => call('query', { text }, signal),
      show: (answer) => this.show(answer, text),
      fail: (error) => {
        this.ended('');
        this.results.replaceChildren(failure(error));
      },
    });
  }

  private ended(outcome: string): void {
    this.progress.textContent = outcome;
    if (document.activeElement === this.stopButton) this.input.focus();
    this.stopButton.hidden = true;
  }

  private show({ results, diagnostics, milliseconds }: Answer, text: string): void {
    const hasFailed = diagnostics.some(({ severity }) => severity === 'error');
    this.ended(hasFailed ? 'Failed' : `Ran in ${figure(Math.round(milliseconds))} ms`);
    if (text === this.input.value) this.mark(diagnostics);
    const parts = [
      ...diagnostics.map((problem) => this.reportOf(problem)),
      ...results.map((result) => this.viewOf(result)),
    ];
    this.results.replaceChildren(
      ...(parts.length > 0 ? parts : [html('p', { class: 'quiet' }, 'Nothing was printed.')]),
    );
    if (currentPlace().query === text) this.follow();
  }

  private viewOf(result: Result): HTMLElement {
    if (result.kind === 'text') return html('pre', {}, result.text);
    const position = this.views.length;
    const query = this.ran;
    const grid = new Grid(result.node, 'query', this.inspector, (arrangement, manner) => {
      const place = currentPlace();
      if (place.query === query) go({ results: { ...place.results, [position]: arrangement } }, manner);
    });
    const view = new ResultView(position, grid, result.page.isCollection, this.inspector);
    this.views.push(view);
    grid.show(result.page);
    return view.element;
  }

  private reportOf(problem: LocatedDiagnostic): HTMLElement {
    const { severity, line, column, message, hint } = problem;
    const select = () => {
      this.input.focus();
      this.input.setSelectionRange(...rangeOf(problem, this.input.value));
    };
    const advice = hint ? [quiet(`\n${hint}`)] : [];
    return button(
      { class: `diagnostic ${severity}` },
      select,
      html('b', {}, `${line}:${column}: ${severity}: `),
      message,
      ...advice,
    );
  }

  private mark(problems: readonly LocatedDiagnostic[]): void {
    // The space holds a last empty line open, and can be marked for what is missing at the end.
    const text = `${this.input.value} `;
    const ranges = problems.map((problem) => ({ range: rangeOf(problem, text), severity: problem.severity }));
    const pieces: (Node | string)[] = [];
    let done = 0;
    for (const { range, severity } of ranges.sort((a, b) => a.range[0] - b.range[0])) {
      const [start, end] = [Math.max(done, range[0]), Math.max(range[1], range[0] + 1)];
      if (end <= start) continue;
      pieces.push(text.slice(done, start), html('mark', { class: severity }, text.slice(start, end)));
      done = end;
    }
    part('marks').replaceChildren(...pieces, text.slice(done));
  }
}

function rangeOf({ line, column, endLine, endColumn }: LocatedDiagnostic, text: string): [number, number] {
  const lines = text.split('\n');
  const offsetOf = (line: number, column: number) =>
    lines.slice(0, line - 1).reduce((sum, { length }) => sum + length + 1, 0) +
    [...(lines[line - 1] ?? '')].slice(0, column - 1).join('').length;
  return [offsetOf(line, column), offsetOf(endLine, endColumn)];
}
