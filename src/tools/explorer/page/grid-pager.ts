import type { Page } from '../protocol.ts';
import { button, html } from './dom.ts';
import { figure, rowCount } from './words.ts';

export const PAGE_SIZE = 100;

export const lastOffset = (total: number) => Math.max(0, Math.ceil(total / PAGE_SIZE) - 1) * PAGE_SIZE;

export class Pager {
  private readonly range = html('span', { class: 'range', role: 'status' });
  readonly element = html('div', { class: 'pager' }, this.range);
  private readonly buttons: HTMLElement[];
  private offset = 0;
  private total = 0;

  constructor(private readonly turnTo: (offset: number) => void) {
    const control = (name: string, sign: string, pages: number) =>
      button({ 'aria-label': `${name} page`, title: `${name} page` }, () => this.turn(pages), sign);
    this.buttons = [
      control('First', '«', -Infinity),
      control('Previous', '‹', -1),
      control('Next', '›', 1),
      control('Last', '»', Infinity),
    ];
    this.element.append(
      html('span', { class: 'hint' }, 'Click a row or a column to see where it comes from'),
      ...this.buttons,
    );
  }

  turn(pages: number): void {
    const offset = Math.max(0, Math.min(lastOffset(this.total), this.offset + pages * PAGE_SIZE));
    if (offset === this.offset) return;
    this.offset = offset;
    this.turnTo(offset);
  }

  show({ offset, rows, total, unfiltered }: Page): void {
    this.offset = offset;
    this.total = total;
    const span = total > PAGE_SIZE ? `${figure(offset + 1)}–${figure(offset + rows.length)} of ` : '';
    const filtered = total === unfiltered ? '' : `, filtered from ${figure(unfiltered)}`;
    this.range.textContent = `${span}${rowCount(total)}${filtered}`;
    // A button that is really disabled would lose the focus.
    for (const [position, control] of this.buttons.entries()) {
      control.ariaDisabled = String(offset === (position < 2 ? 0 : lastOffset(total)));
      control.hidden = total <= PAGE_SIZE;
    }
  }
}
