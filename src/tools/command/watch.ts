import { toJson } from '../../core/conversions/json.ts';
import { rowCount, showLiteral } from '../../core/conversions/show.ts';
import { escapeControls, paint } from '../../core/diagnostics/display.ts';
import { readsTime } from '../../core/typed/time.ts';
import { showName } from '../../core/typed/type.ts';
import type { Binding } from '../../language/checker/script.ts';
import { openWarehouse } from '../../warehouse/open.ts';
import { warehouseOf } from '../../warehouse/script-folders.ts';
import type { TimeSource } from '../../warehouse/tables/clock.ts';
import { note, SUCCESS, tell } from '../output/report.ts';
import { StandardOutput } from '../output/standard-output.ts';
import { type Appearance, appearanceOf, cutToWidth } from '../output/terminal.ts';
import { type ViewChange, ViewFeed } from '../watch/feed.ts';
import { watchHost } from '../watch/host.ts';
import { LiveWarehouse } from '../watch/live-warehouse.ts';
import { PrintedMark } from '../watch/printed.ts';
import { watch as follow } from '../watch/watch.ts';

interface WatchOptions {
  readonly format: 'table' | 'json';
  readonly set?: Binding[];
  readonly db?: string;
  readonly now?: TimeSource;
  readonly all?: boolean;
}

export async function watch(
  script: string,
  { format, set: bindings, db, now, all = false }: WatchOptions,
  stop: AbortController,
): Promise<number> {
  const stdout = new StandardOutput(stop.signal);
  const path = db ?? warehouseOf(script);
  const warehouse = await openWarehouse(path, { now, notify: note });
  const feed = new ViewFeed(warehouse, format === 'json' ? toJson : showLiteral);
  const live = new LiveWarehouse(warehouse, Infinity);
  // Only a program adds the changes up, and a person's watch must not move its mark.
  const mark = path && format === 'json' ? new PrintedMark(path, script) : null;
  const lastCommit = () => warehouse.database.persistence?.commitId ?? 0;

  async function afterCommits(): Promise<void> {
    if (feed.lacksViews) await live.read(() => feed.followViews(true));
    const commit = lastCommit();
    for (const change of feed.take()) {
      await stdout.write(
        format === 'json' ? jsonChanges(change) : readableChanges(change, appearanceOf(stdout.terminal)),
      );
    }
    if (stdout.isClosed) stop.abort();
    else mark?.set(commit);
  }

  function begin(): void {
    feed.followViews(all);
    if (!all && mark?.former.length && lastCommit() !== 0) {
      const isTimed = [...warehouse.database.declarations.views.values()].some(readsTime);
      if (mark.former.some((commit) => commit !== lastCommit()))
        tell(missedChanges('the warehouse has commits that its watch has not printed'));
      else if (isTimed) tell(missedChanges('time has passed since the last watch, and views name `now`'));
      if (mark.former.length > 1 && mark.former[0] !== lastCommit())
        note(`Several watches have ended. If one has for good, remove ${mark.folder} while none runs.`);
    }
    // A gap stays on record until this watch has started.
    if (mark && !mark.isInherited) mark.set(lastCommit());
  }

  try {
    await live.read(begin);
    const started = async () => tell(`Watching ${escapeControls(script)}. Ctrl-C stops.`);
    await follow(
      { ...watchHost(live, stdout, format), afterCommits },
      { script, bindings, stop: stop.signal, isAlone: true, started },
    );
  } finally {
    mark?.close(lastCommit());
    await live.close();
  }
  return SUCCESS;
}

function missedChanges(cause: string): string {
  return `A reader of the earlier output may have missed changes: ${cause}. Start it afresh with \`--all\`.`;
}

const MOST_ROWS_SHOWN = 20;
const WIDEST_ROW = 2000;

/** One line of JSON for each changed row. The text of each row must be JSON already. */
function* jsonChanges({ view, rows }: ViewChange): Iterable<string> {
  const start = `{"view":${JSON.stringify(view)},"weight":`;
  for (const { text, weight } of removalsFirst(rows)) yield `${start}${weight},"row":${text}}\n`;
}

function* readableChanges({ view, rows }: ViewChange, appearance: Appearance): Iterable<string> {
  const sides = [-1, 1].map((sign) => rows.filter(({ weight }) => Math.sign(weight) === sign));
  const [removed, added] = sides.map(copiesIn);
  yield `${paint(appearance, 'strong', escapeControls(showName(view)))}: ${rowCount(added)} added, ${removed.toLocaleString('en-US')} removed\n`;
  for (const [i, side] of sides.entries()) {
    const sign = i === 0 ? paint(appearance, 'error', '-') : paint(appearance, 'hint', '+');
    for (const { text, weight } of side.slice(0, MOST_ROWS_SHOWN)) {
      const row = `${Math.abs(weight) > 1 ? `${Math.abs(weight)} × ` : ''}${text}`;
      yield `  ${sign} ${cutToWidth(escapeControls(row), Math.min(Math.max(1, appearance.width - 4), WIDEST_ROW))}\n`;
    }
    const hidden = copiesIn(side.slice(MOST_ROWS_SHOWN));
    if (hidden > 0) yield `  ${sign} … and ${hidden.toLocaleString('en-US')} more\n`;
  }
}

/** Removals come first, so that a consumer that keeps rows by key can apply the lines one by one. */
function removalsFirst(rows: ViewChange['rows']): ViewChange['rows'] {
  return rows.filter(({ weight }) => weight < 0).concat(rows.filter(({ weight }) => weight > 0));
}

function copiesIn(rows: ViewChange['rows']): number {
  return rows.reduce((sum, { weight }) => sum + Math.abs(weight), 0);
}
