import type { Diagnostic } from '../../core/diagnostics/diagnostic.ts';
import { locate } from '../../core/diagnostics/locate.ts';
import { Failure } from '../../core/values/failure.ts';
import { viewWarnings } from '../../engine/explain/warnings.ts';
import { placeAtApplication } from '../../language/checker/catalog/templates.ts';
import { Observations } from '../../language/checker/context/observations.ts';
import { type Binding, checkRun, type ScriptFile } from '../../language/checker/script.ts';
import { joinWarnings } from '../../language/checker/unjoined.ts';
import { openWarehouse } from '../../warehouse/open.ts';
import { checkHostOf } from '../../warehouse/runs/check-host.ts';
import { readScript } from '../../warehouse/script-files.ts';
import { warehouseOf } from '../../warehouse/script-folders.ts';
import { Warehouse } from '../../warehouse/warehouse.ts';
import { FAILURE, reportDiagnostics, reportError, SUCCESS } from '../output/report.ts';
import { StandardOutput } from '../output/standard-output.ts';

interface CheckOptions {
  readonly format: 'text' | 'json';
  readonly db?: string;
  readonly set?: Binding[];
}

export async function check(paths: string[], { format, db, set: bindings }: CheckOptions): Promise<number> {
  const stdout = new StandardOutput();
  const warehouse = await openWarehouse(db);
  let status = SUCCESS;
  try {
    for (const path of paths) {
      const diagnostics = await diagnoseFile(path, bindings, warehouse);
      if (diagnostics instanceof Failure || diagnostics.some(({ severity }) => severity === 'error')) status = FAILURE;
      if (format === 'json') await stdout.write(jsonLines(path, diagnostics));
      else if (diagnostics instanceof Failure) reportError(diagnostics);
      else reportDiagnostics(diagnostics);
    }
  } finally {
    warehouse.close();
  }
  return status;
}

/** Gives the failure for a file that cannot be read, so that the other files are still checked. */
async function diagnoseFile(
  path: string,
  bindings: Binding[] | undefined,
  warehouse: Warehouse,
): Promise<Diagnostic[] | Failure> {
  try {
    const script = readScript(path);
    const db = warehouse.database.persistence ? undefined : warehouseOf(path);
    if (db === undefined) return await diagnose(script, bindings, warehouse);
    const own = await openWarehouse(db);
    return await diagnose(script, bindings, own).finally(() => own.close());
  } catch (error) {
    if (error instanceof Failure) return error;
    throw error;
  }
}

/** Checks the file as a run on the warehouse would, so that it sees the migrations which that would follow. */
export async function diagnose(
  file: ScriptFile,
  bindings?: Binding[],
  warehouse = new Warehouse(),
): Promise<Diagnostic[]> {
  const observations = new Observations();
  const run = await checkRun([file], warehouse.catalog, { ...checkHostOf(warehouse), observations }, bindings);
  return [
    ...run.diagnostics,
    ...joinWarnings(observations).map(placeAtApplication),
    ...[...viewWarnings(run, observations)].flat(),
  ];
}

function jsonLines(path: string, found: Diagnostic[] | Failure): string[] {
  const diagnostics = found instanceof Failure ? [atStartOf(path, found)] : found;
  return diagnostics.map((diagnostic) => `${JSON.stringify(locate(diagnostic))}\n`);
}

function atStartOf(path: string, { code, message, hint }: Failure): Diagnostic {
  return { severity: 'error', code, message, hint, span: { file: { name: path, text: '' }, start: 0, end: 0 } };
}
