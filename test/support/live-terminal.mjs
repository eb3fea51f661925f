// Plain JavaScript, since scripts/repl-picture.mjs uses it too.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as pause } from 'node:timers/promises';
import xterm from '@xterm/headless';

/** Only a program that hangs takes this long. */
const PATIENCE = 30_000;

/** Relays between its own streams and a command on a pseudo-terminal. Each line on descriptor 3 is a new size. */
const HOST = `
import os, pty, select, sys, fcntl, struct, termios
def resize(fd, size):
    fcntl.ioctl(fd, termios.TIOCSWINSZ, struct.pack('4H', *map(int, size.split()), 0, 0))
pid, terminal = pty.fork()
if pid == 0:
    resize(0, sys.argv[1])
    os.execvp(sys.argv[2], sys.argv[2:])
while True:
    source = select.select([terminal, 3, 0], [], [])[0][0]
    try: data = os.read(source, 1024)
    except OSError: data = b''
    if not data: break
    if source == 3: resize(terminal, data.splitlines()[-1])
    else: os.write(terminal if source == 0 else 1, data)
if source == terminal: sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
`;

/** A command on a pseudo-terminal, whose screen an emulator keeps. */
export class LiveTerminal {
  constructor(command, { cwd, env, columns = 80, rows = 24 }) {
    this.emulator = new xterm.Terminal({ cols: columns, rows, allowProposedApi: true, reflowCursorLine: true });
    this.host = spawn('python3', ['-c', HOST, `${rows} ${columns}`, ...command], {
      cwd,
      env: { ...process.env, TERM: 'xterm', NO_COLOR: undefined, FORCE_COLOR: undefined, ...env },
      stdio: ['pipe', 'pipe', 'inherit', 'pipe'],
    });
    this.host.stdout.on('data', (bytes) => this.emulator.write(bytes));
    this.status = once(this.host, 'close').then(
      ([status]) => new Promise((resolve) => this.emulator.write('', () => resolve(status))),
    );
  }

  get buffer() {
    return this.emulator.buffer.active;
  }

  /** With what has scrolled away. */
  get text() {
    const row = (_, y) => this.buffer.getLine(y).translateToString(true).trimEnd();
    return Array.from({ length: this.buffer.length }, row).join('\n').trimEnd();
  }

  type(keys) {
    this.host.stdin.write(keys);
  }

  resize(columns, rows) {
    this.emulator.resize(columns, rows);
    this.host.stdio[3].write(`${rows} ${columns}\n`);
  }

  async until(holds) {
    for (const start = Date.now(); !holds(); await pause(5)) {
      if (Date.now() - start > PATIENCE) throw new Error(`the screen stayed like this:\n${this.text}`);
    }
  }

  endsWith(ending) {
    return this.until(() => this.text.endsWith(ending));
  }

  /** Types keys that end an entry, waits for the next prompt, and gives the screen from the old prompt to the new. */
  async finish(keys) {
    const before = this.text;
    const start = [...before.matchAll(/^iql\*?>/gm)].at(-1).index;
    this.type(keys);
    await this.until(() => /\niql\*?>$/.test(this.text.slice(start)));
    return this.text.slice(start).replace(/\n.*$/, '');
  }

  /** The command gets a hang-up. */
  close() {
    this.host.kill();
    return this.status;
  }
}
