import type { Change } from '../protocol.ts';
import { part } from './dom.ts';

/** Reports each commit. The browser reconnects by itself, and anything may have changed in the meantime. */
export function followChanges(onChange: (change: Change) => void): void {
  const events = new EventSource('/api/events');
  const showState = (className: string, textContent: string) =>
    Object.assign(part('connection'), { className, textContent });
  let isFirst = true;
  events.addEventListener('message', ({ data }) => {
    const change: Change = JSON.parse(data);
    if (isFirst) showState('live', 'Live');
    onChange({ ...change, declarations: change.declarations || isFirst });
    isFirst = false;
  });
  events.addEventListener('error', () => {
    isFirst = true;
    const remedy = events.readyState === EventSource.CLOSED ? 'Reload the page.' : 'Trying again…';
    showState('lost', `Disconnected: what is shown may be out of date. ${remedy}`);
  });
}
