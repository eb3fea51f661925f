import type { Change } from '../protocol.ts';
import type { Status } from '../status-protocol.ts';
import { type News, readStream } from './stream.ts';

interface Follower {
  changed(change: Change): void;
  /** Null while the server is lost. */
  stands(status: Status | null): void;
}

/** Reports each commit and each new status. After any gap, it reports that all may have changed. */
export function followServer({ changed, stands }: Follower): void {
  let version: string | undefined;
  const hear = (news: News) => {
    if (news && news.version !== version)
      changed({ ...news, declarations: news.declarations || version === undefined });
    version = news?.version;
    if (!news || news.status) stands(news?.status ?? null);
  };
  let canShare = typeof SharedWorker !== 'undefined';
  let leave: (() => void) | undefined;
  const part = () => {
    leave?.();
    [leave, version] = [undefined, undefined];
  };
  // A tab that has a stream of its own gives up that connection while nobody looks at it.
  const join = () => {
    if (canShare) leave ??= share(hear, goAlone);
    else if (document.hidden) part();
    else leave ??= readStream(hear);
  };
  const goAlone = () => {
    canShare = false;
    part();
    join();
  };
  join();
  addEventListener('pagehide', part);
  addEventListener('pageshow', join);
  document.addEventListener('visibilitychange', () => canShare || join());
}

function share(hear: (news: News) => void, fail: () => void): () => void {
  const worker = new SharedWorker(`/stream-worker.js${location.search}`);
  worker.onerror = fail;
  worker.port.onmessage = ({ data }) => hear(data);
  return () => {
    worker.port.postMessage(null);
    worker.port.close();
  };
}
