import type { Problem } from '../status-protocol.ts';
import type { Conditions } from './conditions.ts';
import { fill, html, part } from './dom.ts';
import { linkTo } from './place.ts';
import { figure } from './words.ts';

const MOST_NAMES = 3;

/** Shows in the header whether the page can be trusted, and under it why not. `refusal` is why there is no new graph. */
export function showNotices({ status, isLost }: Conditions, refusal: Error | undefined): void {
  const problems = isLost ? [] : (status?.problems ?? []);
  const notices = problems.map((problem) => notice(headlineOf(problem), problem.causes));
  if (isLost && (status || !refusal))
    notices.push(notice(['Disconnected: all that is shown may be old.'], [refusal?.message ?? 'Trying again…']));
  else if (refusal) notices.push(notice(['The warehouse cannot be shown.'], [refusal.message]));
  fill(part('notices'), notices);

  const isOnlyPublishing = !refusal && problems.every(({ kind }) => kind === 'publication');
  const stateOf = () => {
    if (isLost) return ['lost', 'Disconnected'];
    if (notices.length > 0) return ['failing', isOnlyPublishing ? 'Not publishing' : 'Not up to date'];
    if (!status || status.isStarting) return ['', status ? 'Starting…' : 'Connecting…'];
    const isBehind = status.standings.some(({ state, behindBytes }) => state === 'behind' && behindBytes);
    return isBehind ? ['behind', 'Catching up'] : ['live', 'Live'];
  };
  const [className, text] = stateOf();
  part('connection').className = className;
  fill(part('connection'), [html('span', {}, text)]);
}

/** What has gone wrong, in a sentence. */
export function headlineOf({ kind, failing }: Problem): (Node | string)[] {
  if (kind === 'script') return ['The saved script does not run, so its last good version is shown.'];
  if (kind === 'warehouse') return ['The warehouse cannot be read.'];
  const links = failing.slice(0, MOST_NAMES).flatMap(({ node, name }, at) => [at > 0 ? ', ' : '', linkTo(node, name)]);
  const more = failing.length > MOST_NAMES ? ` and ${figure(failing.length - MOST_NAMES)} more` : '';
  return failing.length === 1 ? [`The ${kind} `, ...links, ' fails.'] : [`The ${kind}s `, ...links, `${more} fail.`];
}

function notice(headline: (Node | string)[], causes: readonly string[]): HTMLElement {
  const lines = causes.map((cause) => html('span', { class: 'cause' }, cause));
  return html('p', { class: 'notice' }, html('strong', {}, ...headline), ' ', ...lines);
}
