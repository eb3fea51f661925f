import { escapeControls } from '../../core/diagnostics/display.ts';
import type { Binding } from '../../language/checker/script.ts';
import { openWarehouse } from '../../warehouse/open.ts';
import { inlineScript, readScript } from '../../warehouse/script-files.ts';
import { warehouseOf } from '../../warehouse/script-folders.ts';
import type { TimeSource } from '../../warehouse/tables/clock.ts';
import type { Warehouse } from '../../warehouse/warehouse.ts';
import { type Format, printer } from '../output/printer.ts';
import { ProgressBar } from '../output/progress-bar.ts';
import { FAILURE, logsJson, SUCCESS, tell } from '../output/report.ts';
import { StandardOutput } from '../output/standard-output.ts';
import { appearanceOf, STDERR, terminalAt, understandsEscapes } from '../output/terminal.ts';

interface RunOptions {
  readonly eval?: string[];
  readonly format: Format;
  readonly formulas?: 'keep';
  readonly set?: Binding[];
  readonly db?: string;
  readonly now?: TimeSource;
  readonly engine?: string;
  readonly dryRun?: boolean;
  readonly interpret?: boolean;
}

/** Once a flag has changed, V8 ignores the saved bytecode of what is loaded later, which a short run would notice. */
const LONG_RUN_MS = 500;

export async function run(paths: string[], options: RunOptions): Promise<number> {
  const { eval: texts = [], format, set: bindings, dryRun } = options;
  const files = [...paths.map((path) => readScript(path)), ...texts.map((text) => inlineScript('-e', text))];
  const stdout = new StandardOutput();
  const report = (line: string, warning?: string) => tell(escapeControls(line), warning ? 'warning' : 'info', warning);
  const piecesOf = printer(format, appearanceOf(stdout.terminal), { formulas: options.formulas, note: report });
  const errorTerminal = terminalAt(STDERR);
  const bar = understandsEscapes(errorTerminal) && !logsJson() ? new ProgressBar(errorTerminal) : null;
  const print = (output: Parameters<typeof piecesOf>[0]) => {
    bar?.clear();
    return stdout.write(piecesOf(output));
  };

  const timer = setTimeout(collectLessOften, LONG_RUN_MS).unref();
  const runner = await runnerFor(paths, options, report);
  let isPublished = true;
  const changes = await runner
    .run(files, {
      bindings,
      dryRun,
      notesStaleness: true,
      progress: bar?.update,
      report,
      print,
      printPending: print,
    })
    .finally(async () => {
      clearTimeout(timer);
      bar?.clear();
      isPublished = await runner.flushAndClose();
    });

  if (dryRun) {
    tell(changes.length > 0 ? 'Dry run: nothing was committed. The run would:' : 'Dry run: nothing would change.');
    for (const change of changes) tell(`  ${escapeControls(change)}`);
  }
  if (!isPublished)
    tell('The run is committed, but not published. Once the cause is put right, a run catches up.', 'error');
  return isPublished ? SUCCESS : FAILURE;
}

/**
 * A load fills typed arrays and keeps the heap small. V8 counts those towards the heap's next limit, and would mark the
 * whole heap again for every 25 MB of them. This fixes the limit's growth at the most that V8 chooses by itself.
 */
function collectLessOften(): void {
  process.getBuiltinModule('node:v8').setFlagsFromString('--heap-growing-percent=300');
}

async function runnerFor(
  paths: string[],
  { db, engine, interpret, now }: RunOptions,
  notify: (line: string) => void,
): Promise<Pick<Warehouse, 'run' | 'flushAndClose'>> {
  if (engine === undefined)
    return openWarehouse(db ?? warehouseOf(...paths), { interpret, now, notify, isForOneRun: true });
  const { runOnCluster } = await import('../../targets/spark/run.ts');
  return { run: (files, options) => runOnCluster(engine, files, { ...options, now }), flushAndClose: async () => true };
}
