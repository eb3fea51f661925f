import type { Binding } from '../check/script.ts';
import type { Diagnostic } from '../diagnostics/diagnostic.ts';
import { locate } from '../diagnostics/locate.ts';
import { Failure } from '../runtime/failure.ts';
import { readScript } from '../warehouse/script-files.ts';
import { Warehouse } from '../warehouse/warehouse.ts';
import { reportDiagnostics, reportError } from './report.ts';
import { StandardOutput } from './standard-output.ts';
import { FAILURE, SUCCESS } from './status.ts';

export interface CheckOptions {
  readonly format: 'text' | 'json';
  readonly set?: Binding[];
}

export async function check(paths: string[], { format, set: bindings }: CheckOptions): Promise<number> {
  const stdout = new StandardOutput();
  let status = SUCCESS;
  for (const path of paths) {
    const diagnostics = await diagnose(path, bindings);
    if (diagnostics instanceof Failure || diagnostics.some(({ severity }) => severity === 'error')) status = FAILURE;
    if (format === 'json') await stdout.write(jsonLines(path, diagnostics));
    else if (diagnostics instanceof Failure) reportError(diagnostics);
    else reportDiagnostics(diagnostics);
  }
  return status;
}

/** Gives the failure for a file that cannot be read, so that the other files are still checked. */
async function diagnose(path: string, bindings: Binding[] | undefined): Promise<Diagnostic[] | Failure> {
  try {
    return await new Warehouse().check([readScript(path)], bindings);
  } catch (error) {
    if (error instanceof Failure) return error;
    throw error;
  }
}

function jsonLines(path: string, found: Diagnostic[] | Failure): string[] {
  const diagnostics = found instanceof Failure ? [atStartOf(path, found)] : found;
  return diagnostics.map((diagnostic) => `${JSON.stringify(locate(diagnostic))}\n`);
}

function atStartOf(path: string, { code, message, hint }: Failure): Diagnostic {
  return { severity: 'error', code, message, hint, span: { file: { name: path, text: '' }, start: 0, end: 0 } };
}
