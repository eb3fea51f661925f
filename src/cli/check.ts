import type { Binding } from '../check/script.ts';
import type { Diagnostic } from '../diagnostics/diagnostic.ts';
import { locate } from '../diagnostics/locate.ts';
import { Failure } from '../runtime/failure.ts';
import { readScript } from '../warehouse/script-files.ts';
import { Warehouse } from '../warehouse/warehouse.ts';
import { Channel } from './channel.ts';
import { reportDiagnostics } from './report.ts';
import { FAILURE, SUCCESS } from './status.ts';

export interface CheckOptions {
  readonly format: 'text' | 'json';
  readonly set?: Binding[];
}

export async function check(paths: string[], { format, set: bindings }: CheckOptions): Promise<number> {
  const stdout = new Channel(process.stdout);
  let status = SUCCESS;
  for (const path of paths) {
    const diagnostics = await diagnose(path, bindings);
    if (diagnostics.some(({ severity }) => severity === 'error')) status = FAILURE;
    if (format === 'json') await stdout.write(diagnostics.map((found) => `${JSON.stringify(locate(found))}\n`));
    else reportDiagnostics(diagnostics);
  }
  return status;
}

/** A file that cannot be read is one more diagnostic, so that the other files are still checked. */
async function diagnose(path: string, bindings: Binding[] | undefined): Promise<Diagnostic[]> {
  try {
    return await new Warehouse().check([readScript(path)], bindings);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const { code, message, hint } = error;
    return [{ severity: 'error', code, message, hint, span: { file: { name: path, text: '' }, start: 0, end: 0 } }];
  }
}
