import type { DownloadFormat, DownloadRequest } from '../rows/calls.ts';
import { call } from './api.ts';
import { button, html, quiet } from './dom.ts';
import { rowCount } from './words.ts';

const LABELS: Record<DownloadFormat, string> = { csv: 'CSV', xlsx: 'xlsx', parquet: 'Parquet' };

interface Actions {
  toggleSummaries(): void;
  /** The rows that the grid has now. */
  rows(): Omit<DownloadRequest, 'format'>;
}

/** The bar above a grid: its summaries, its downloads, and how the latest download or copy went. */
export class GridTools {
  readonly element: HTMLElement;
  private readonly summaries: HTMLElement;
  private readonly outcome = html('span', { class: 'outcome', role: 'status' });
  private isWriting = false;

  constructor(private readonly actions: Actions) {
    this.summaries = button({ 'aria-pressed': false }, () => actions.toggleSummaries(), 'Summaries');
    const downloads = Object.entries(LABELS).map(([format, label]) =>
      button({ 'aria-label': `Download ${label}` }, () => this.download(format as DownloadFormat), label),
    );
    const group = html('span', { class: 'downloads' }, quiet('Download'), ...downloads);
    this.element = html('div', { class: 'grid-tools' }, this.summaries, this.outcome, group);
  }

  markSummaries(areShown: boolean): void {
    this.summaries.ariaPressed = String(areShown);
  }

  tell(outcome: string | Error): void {
    this.outcome.classList.toggle('failure', outcome instanceof Error);
    this.outcome.textContent = outcome instanceof Error ? outcome.message : outcome;
  }

  private async download(format: DownloadFormat): Promise<void> {
    if (this.isWriting) return;
    this.isWriting = true;
    this.tell('Writing the file…');
    try {
      const { address, rows } = await call('download', { ...this.actions.rows(), format });
      // A browser may keep the referrer with the file, and this page's address holds the key.
      html('a', { href: address, download: '', referrerpolicy: 'no-referrer' }).click();
      this.tell(`Wrote ${rowCount(rows)}`);
    } catch (error) {
      this.tell(error as Error);
    } finally {
      this.isWriting = false;
    }
  }
}
