import type { Change } from '../protocol.ts';
import { BEAT_MILLISECONDS, type Status } from '../status-protocol.ts';
import { type News, readStream } from './stream.ts';

const SAMPLE_MILLISECONDS = 1000;

interface Follower {
  changed(change: Change): void;
  /** Null while the server is lost. */
  stands(status: Status | null): void;
}

/**
 * Reports each commit and each new status, as the worker that all tabs share tells of them. While there is no such worker,
 * or it is silent, the tab reads only the first event of a stream now and then, and so holds no connection.
 */
export function followServer({ changed, stands }: Follower): void {
  let version: string | undefined;
  let toldStatus = '';
  /** Commits may have been missed since `version`, so that anything may differ in another one. */
  let hasGap = true;
  let timer: ReturnType<typeof setTimeout> | undefined;
  let stopSampling = () => {};
  let port: MessagePort | undefined;

  const hear = (news: News, isSample: boolean) => {
    const hasMissed = hasGap || isSample;
    if (news && news.version !== version) changed({ ...news, declarations: news.declarations || hasMissed });
    [version, hasGap] = [news?.version, !news || isSample];
    if (!news) {
      toldStatus = '';
      stands(null);
    } else if (news.status && JSON.stringify(news.status) !== toldStatus) {
      toldStatus = JSON.stringify(news.status);
      stands(news.status);
    }
  };
  const sampleAfter = (milliseconds: number) => {
    stopSampling();
    clearTimeout(timer);
    timer = setTimeout(() => {
      stopSampling = readStream((news) => {
        sampleAfter(SAMPLE_MILLISECONDS);
        hear(news, true);
      });
    }, milliseconds);
  };
  const join = () => {
    hasGap = true;
    const canShare = typeof SharedWorker !== 'undefined';
    sampleAfter(canShare ? SAMPLE_MILLISECONDS : 0);
    if (!canShare) return;
    port = new SharedWorker(`/stream-worker.js${location.search}`).port;
    port.onmessage = ({ data }) => {
      sampleAfter(2 * BEAT_MILLISECONDS);
      hear(data, false);
    };
  };

  addEventListener('pagehide', () => {
    port?.postMessage(null);
    port?.close();
  });
  addEventListener('pageshow', ({ persisted }) => persisted && join());
  join();
}
