// Messages between the server and a worker. Long arrays go in slices, so that millions of rows keep neither event loop.

const SLICE_LENGTH = 20_000;
/** Long arrays are looked for only this deep, which is above the values in a row. */
const DEPTH = 6;

type Path = readonly string[];
type Packet = { head: unknown } | { path: Path; slice: unknown[] } | { path: Path; numbers: ArrayBufferView } | 'end';

/** A child process, or in that process `process`. */
interface Peer {
  send(packet: Packet, sent: (error: Error | null) => void): unknown;
  on(event: 'message', listener: (packet: Packet) => void): unknown;
}

export class Channel<Sent, Received> {
  constructor(
    private readonly peer: Peer,
    receive: (message: Received) => void,
  ) {
    let message: unknown;
    const at = (path: Path) => path.reduce((it, key) => it[key] as typeof it, message as Record<string, unknown>);
    peer.on('message', (packet) => {
      if (packet === 'end') {
        const whole = message as Received;
        message = undefined;
        receive(whole);
      } else if ('head' in packet) message = packet.head;
      else if ('slice' in packet) (at(packet.path) as unknown as unknown[]).push(...packet.slice);
      else at(packet.path.slice(0, -1))[packet.path.at(-1) as string] = packet.numbers;
    });
  }

  /** A message without long arrays leaves at once. Any other must have left before the next is sent. It never fails. */
  async send(message: Sent): Promise<void> {
    const long: [Path, unknown[] | ArrayBufferView][] = [];
    const post = (packet: Packet) => new Promise((resolve) => this.peer.send(packet, () => setImmediate(resolve)));
    void post({ head: without(long, message, []) });
    for (const [path, array] of long) {
      if (!Array.isArray(array)) await post({ path, numbers: array });
      else
        for (let at = 0; at < array.length; at += SLICE_LENGTH)
          await post({ path, slice: array.slice(at, at + SLICE_LENGTH) });
    }
    await post('end');
  }
}

/** A copy of `value` whose long arrays are empty. They are added to `long`. */
function without(long: [Path, unknown][], value: unknown, path: Path): unknown {
  if (typeof value !== 'object' || value === null || path.length > DEPTH) return value;
  if ((Array.isArray(value) || ArrayBuffer.isView(value)) && (value as unknown[]).length > SLICE_LENGTH) {
    long.push([path, value]);
    return [];
  }
  if (Array.isArray(value)) return value.map((it, i) => without(long, it, [...path, String(i)]));
  if (Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, it]) => [key, without(long, it, [...path, key])]));
}
