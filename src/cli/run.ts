import type { Binding } from '../check/script.ts';
import { escapeControls } from '../diagnostics/display.ts';
import { openWarehouse } from '../warehouse/open.ts';
import { inlineScript, readScript } from '../warehouse/script-files.ts';
import { type Format, printer } from './printer.ts';
import { ProgressBar } from './progress-bar.ts';
import { tell } from './report.ts';
import { StandardOutput } from './standard-output.ts';
import { SUCCESS } from './status.ts';
import { appearanceOf, STDERR, terminalAt, understandsEscapes } from './terminal.ts';

export interface RunOptions {
  readonly eval?: string[];
  readonly format: Format;
  readonly set?: Binding[];
  readonly db?: string;
  readonly dryRun?: boolean;
  readonly interpret?: boolean;
}

export async function run(paths: string[], options: RunOptions): Promise<number> {
  const { eval: texts = [], format, set: bindings, dryRun, interpret } = options;
  const files = [...paths.map((path) => readScript(path)), ...texts.map((text) => inlineScript('-e', text))];
  const stdout = new StandardOutput();
  const piecesOf = printer(format, appearanceOf(stdout.terminal));
  const errorTerminal = terminalAt(STDERR);
  const bar = understandsEscapes(errorTerminal) ? new ProgressBar(errorTerminal) : null;

  const warehouse = await openWarehouse(options.db, { interpret });
  const changes = await warehouse
    .run(files, {
      bindings,
      dryRun,
      progress: bar?.update,
      report: (line) => tell(escapeControls(line)),
      print(output) {
        bar?.clear();
        return stdout.write(piecesOf(output));
      },
    })
    .finally(() => {
      bar?.clear();
      warehouse.close();
    });

  if (dryRun) {
    tell(changes.length > 0 ? 'Dry run: nothing was committed. The run would:' : 'Dry run: nothing would change.');
    for (const change of changes) tell(`  ${escapeControls(change)}`);
  }
  return SUCCESS;
}
