// A program that follows and publishes through the library, and reads all the while: backend.mjs FILE SCRIPT VIEW…
// It answers each message with what it has measured since the last.
import { open } from '../../dist/index.js';

const READ_MILLISECONDS = 5;
const [file, script, ...views] = process.argv.slice(2);
const fresh = () => ({ reads: 0, failedReads: 0, longestHold: 0, longestWait: 0, problems: [] });
let figures = fresh();

const db = await open(file);
db.on('problem', (problem) => figures.problems.push(problem));
await db.run(script);
db.follow();

function clocks() {
  const { user, system } = process.threadCpuUsage?.() ?? process.cpuUsage();
  return { now: performance.now(), busy: (user + system) / 1000 };
}

// The loop was held for as long as a timer is late. The part of that in which it did not compute, it waited.
let last = clocks();
const timer = setInterval(() => {
  const next = clocks();
  const hold = next.now - last.now - READ_MILLISECONDS;
  figures.longestHold = Math.max(figures.longestHold, hold);
  figures.longestWait = Math.max(figures.longestWait, hold - (next.busy - last.busy));
  last = next;
  try {
    db.view(views[figures.reads++ % views.length]).value();
  } catch {
    figures.failedReads++;
  }
}, READ_MILLISECONDS);

process.on('message', () => {
  process.send(figures);
  figures = fresh();
});
process.on('disconnect', () => {
  clearInterval(timer);
  db.close();
});
process.send('ready');
