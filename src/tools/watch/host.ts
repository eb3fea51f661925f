import { escapeControls } from '../../core/diagnostics/display.ts';
import type { FollowHost } from '../../warehouse/following/host.ts';
import { printer } from '../output/printer.ts';
import { reportError, tell } from '../output/report.ts';
import type { StandardOutput } from '../output/standard-output.ts';
import { appearanceOf } from '../output/terminal.ts';
import type { LiveWarehouse } from './live-warehouse.ts';

export function watchHost(live: LiveWarehouse, stdout: StandardOutput, format: 'table' | 'json'): FollowHost {
  const piecesOf = printer(format, appearanceOf(stdout.terminal));
  return {
    read: (work) => live.read(work),
    write: (work) => live.write(work),
    print: (output) => stdout.write(piecesOf(output)),
    report: (line, warning) => tell(escapeControls(line), warning ? 'warning' : 'info', warning),
    complain: reportError,
    async afterCommits() {},
  };
}
