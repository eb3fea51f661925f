// A browser opens at most six connections to a server, so all its tabs share the one stream of this worker. Unlike a tab,
// it is not put to sleep in the background, and unlike a Web Lock it needs no HTTPS.
import { BEAT_MILLISECONDS } from '../status-protocol.ts';
import { type News, readStream } from './stream.ts';

const ports = new Set<MessagePort>();
/** What a tab that comes now must hear first. */
let latest: News | undefined;

readStream((news) => {
  latest = news && { ...news, status: news.status ?? latest?.status };
  for (const port of ports) port.postMessage(news);
});

// A tab that hears nothing takes the worker for dead.
setInterval(() => {
  if (latest !== undefined) for (const port of ports) port.postMessage(latest);
}, BEAT_MILLISECONDS);

addEventListener('connect', (event) => {
  const [port] = (event as MessageEvent).ports;
  // The only thing that a tab says is that it leaves.
  port.onmessage = () => ports.delete(port);
  ports.add(port);
  if (latest !== undefined) port.postMessage(latest);
});
