import type { Change } from '../protocol.ts';
import { BEAT_MILLISECONDS } from '../status-protocol.ts';

const RETRY_MILLISECONDS = 1000;
const SILENT_MILLISECONDS = 4 * BEAT_MILLISECONDS;

/** Null says that the server is lost. The next change then has the status, and anything may have changed. */
export type News = Change | null;

/** Reads the server's events, and connects again whenever they end or fall silent. Gives a function that stops it. */
export function readStream(tell: (news: News) => void): () => void {
  let events: EventSource;
  let timer: ReturnType<typeof setTimeout> | undefined;
  const after = (milliseconds: number, action: () => void) => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
  const lose = () => {
    events.close();
    after(RETRY_MILLISECONDS, connect);
    tell(null);
  };
  const heard = () => after(SILENT_MILLISECONDS, lose);
  const connect = () => {
    // The key is in the query string of the page's address, and of the worker's.
    events = new EventSource(`/api/events${location.search}`);
    events.addEventListener('error', lose);
    events.addEventListener('beat', heard);
    events.addEventListener('message', ({ data }) => {
      heard();
      tell(JSON.parse(data));
    });
    heard();
  };
  connect();
  return () => {
    clearTimeout(timer);
    events.close();
  };
}
