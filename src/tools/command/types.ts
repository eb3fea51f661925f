import { Failure } from '../../core/values/failure.ts';
import type { Binding } from '../../language/checker/script.ts';
import { checkAlone } from '../../targets/module/declarations.ts';
import { writeOutputs } from '../../targets/module/outputs.ts';
import { libraryTypings } from '../../targets/module/typings.ts';
import { readScript } from '../../warehouse/script-files.ts';
import { reportError, SUCCESS, USAGE_ERROR } from '../output/report.ts';

interface TypesOptions {
  readonly output: string;
  readonly set?: Binding[];
}

export async function types(file: string, { output, set }: TypesOptions): Promise<number> {
  if (!/\.[cm]?ts$/.test(output)) {
    reportError(new Failure('wrong-call', `${output} is no name for a TypeScript file`, 'end it with .ts or .d.ts'));
    return USAGE_ERROR;
  }
  const { catalog } = await checkAlone(readScript(file), set);
  writeOutputs(new Map([[output, libraryTypings(catalog)]]));
  return SUCCESS;
}
