import type { Calls, Missing } from '../protocol.ts';
import { call, Latest } from './api.ts';
import { button, failure, html, note } from './dom.ts';

type Request = Calls['missing']['request'];

/** Under a grid whose filters leave no row: the question why, and its answer, which follows commits. */
export class MissingOffer {
  private readonly answer = html('div', { role: 'status' });
  readonly element = html(
    'div',
    { class: 'missing', hidden: '' },
    button({}, () => this.ask(), 'Why is it missing?'),
    this.answer,
  );
  private readonly latest = new Latest();
  private request: Request | null = null;

  /** Null withdraws the offer. An answer stays, and is renewed, while the request is the same. */
  offer(request: Request | null): void {
    const isSame = JSON.stringify(request) === JSON.stringify(this.request);
    this.request = request;
    this.element.hidden = !request;
    if (isSame) this.latest.refresh();
    else {
      this.latest.cancel();
      this.answer.replaceChildren();
    }
  }

  private ask(): void {
    const { request, answer } = this;
    if (!request) return;
    answer.replaceChildren(note('Looking…'));
    this.latest.load({
      ask: (signal) => call('missing', request, signal),
      show: (found, isRefresh) => {
        this.show(found);
        if (!isRefresh) answer.scrollIntoView({ block: 'nearest' });
      },
      fail: (error) => answer.replaceChildren(failure(error)),
    });
  }

  private show({ text, leftOut }: Missing): void {
    const remarks = leftOut.map((name) => note(`The filter on ${name} names no single value, and was left out.`));
    const parts = [html('pre', { tabindex: 0, 'aria-label': 'Why the row is missing' }, text), ...remarks];
    // The same answer keeps its focus and scrolling.
    if (parts.map(({ textContent }) => textContent).join('') !== this.answer.textContent)
      this.answer.replaceChildren(...parts);
  }
}
