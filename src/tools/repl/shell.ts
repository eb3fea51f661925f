import { type Diagnostic, Rejection, type Span } from '../../core/diagnostics/diagnostic.ts';
import { escapeControls, paint } from '../../core/diagnostics/display.ts';
import { Failure } from '../../core/values/failure.ts';
import { setInterruptCheck } from '../../core/values/limits.ts';
import type { ScriptFile } from '../../language/checker/script.ts';
import { includedScript, inlineScript } from '../../warehouse/script-files.ts';
import type { Warehouse } from '../../warehouse/warehouse.ts';
import type { TableAppearance } from '../output/formats/table.ts';
import { printer } from '../output/printer.ts';
import { ProgressBar } from '../output/progress-bar.ts';
import { reportError, tell } from '../output/report.ts';
import { StandardOutput } from '../output/standard-output.ts';
import { appearanceOf, STDERR, terminalAt, understandsEscapes } from '../output/terminal.ts';
import { findCommand } from './commands.ts';
import { commandIn } from './entry.ts';
import { ViewChanges } from './view-changes.ts';

/** Runs entries on one warehouse and shows what comes of them, wherever they were typed. */
export class Shell {
  showsTimes = false;
  hasQuit = false;
  private readonly views: ViewChanges;
  private readonly stdout = new StandardOutput();
  private readonly stderr = terminalAt(STDERR);
  /** For each entry, how many lines of the input came before it. */
  private readonly linesBefore = new WeakMap<object, number>();
  private interrupted = false;

  /** `wantsToStop` is asked often while an entry runs. */
  constructor(
    readonly warehouse: Warehouse,
    private readonly inputName: string,
    private readonly wantsToStop = () => false,
  ) {
    this.views = new ViewChanges(warehouse.database);
  }

  get appearance(): TableAppearance {
    return { ...appearanceOf(this.stdout.terminal), wayToSeeAll: 'ask for fewer to see others' };
  }

  get prompt(): string {
    return this.warehouse.inBlock ? 'iql*> ' : 'iql> ';
  }

  /** Says whether the entry succeeded. If not, it has said why. */
  enter(text: string, linesBefore = 0): Promise<boolean> {
    const command = commandIn(text);
    const script = inlineScript(this.inputName, command?.argument ?? text);
    this.linesBefore.set(script, linesBefore);
    return this.attempt(() => (command ? findCommand(command.name).run(this, script) : this.run(script)));
  }

  enterFile(path: string): Promise<boolean> {
    return this.attempt(() => this.run(includedScript(path, '.')));
  }

  async run(script: ScriptFile, showsTime = this.showsTimes): Promise<void> {
    const piecesOf = printer('table', this.appearance);
    const bar = understandsEscapes(this.stderr) ? new ProgressBar(this.stderr) : null;
    const print = (output: Parameters<typeof piecesOf>[0]) => {
      const pieces = [...piecesOf(output)];
      bar?.clear();
      return this.stdout.write(pieces);
    };
    const start = performance.now();
    const changes = await this.views
      .during(() =>
        this.warehouse.run([script], {
          mayLeaveBlockOpen: true,
          notesStaleness: true,
          watcher: this.views,
          report: (line) => tell(escapeControls(line)),
          progress: (...position) => {
            this.checkInterrupt();
            bar?.update(...position);
          },
          print,
          printPending: print,
        }),
      )
      .finally(() => bar?.clear());
    const time = duration(performance.now() - start);
    const appearance = appearanceOf(this.stderr);
    for (const { subject, effect } of changes) {
      tell(`${escapeControls(subject)}: ${effect} ${paint(appearance, 'faint', `(${time})`)}`);
    }
    if (showsTime) this.remark(`Time: ${time}`);
  }

  /** Describes the warehouse as of its last commit, or as it is inside the open block. */
  describe(lines: () => readonly string[]): Promise<void> {
    const { warehouse } = this;
    if (warehouse.inBlock) return this.print(lines());
    warehouse.begin(false, this.views);
    try {
      return this.print(lines());
    } finally {
      warehouse.end();
    }
  }

  print(lines: readonly string[]): Promise<void> {
    return this.stdout.write(lines.map((line) => `${line}\n`));
  }

  /** Prints a note on standard error, so that standard output has only results. */
  remark(text: string): void {
    tell(paint(appearanceOf(this.stderr), 'faint', text));
  }

  /** Ends the session. Gives false, with a note, if a `begin` block was still open. */
  leave(): boolean {
    if (!this.warehouse.inBlock) return true;
    this.remark('The open block was not committed, and has been undone.');
    return false;
  }

  private readonly checkInterrupt = (): void => {
    this.interrupted ||= this.wantsToStop();
    if (this.interrupted) throw new Failure('interrupted', 'interrupted');
  };

  private async attempt(work: () => void | Promise<void>): Promise<boolean> {
    const wasInBlock = this.warehouse.inBlock;
    this.interrupted = false;
    const former = setInterruptCheck(this.checkInterrupt);
    try {
      await work();
      return true;
    } catch (error) {
      if (this.interrupted) this.remark('Interrupted. The entry was undone.');
      else if (error instanceof Rejection) reportError(new Rejection(error.diagnostics.map((d) => this.inInput(d))));
      else reportError(error);
      if (wasInBlock) this.remark(this.warehouse.inBlock ? 'The block is still open.' : 'The block was rolled back.');
      return false;
    } finally {
      setInterruptCheck(former);
    }
  }

  /** Counts lines from the start of the input, not of the entry. */
  private inInput(diagnostic: Diagnostic): Diagnostic {
    const moved = ({ file, start, end }: Span): Span => {
      const lines = this.linesBefore.get(file) ?? 0;
      return {
        file: { name: file.name, text: '\n'.repeat(lines) + file.text },
        start: start + lines,
        end: end + lines,
      };
    };
    const notes = diagnostic.notes?.map((note) => ({ ...note, span: moved(note.span) }));
    return { ...diagnostic, span: moved(diagnostic.span), notes };
  }
}

function duration(milliseconds: number): string {
  if (milliseconds >= 1000) return `${(milliseconds / 1000).toFixed(2)} s`;
  return `${milliseconds.toFixed(milliseconds < 10 ? 1 : 0)} ms`;
}
