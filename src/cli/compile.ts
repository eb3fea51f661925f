import { createRequire } from 'node:module';
import type { Binding } from '../check/script.ts';
import { declaredBy } from '../compile/declarations.ts';
import { toJavaScript } from '../compile/javascript.ts';
import { writeOutputs } from '../compile/outputs.ts';
import { escapeControls } from '../diagnostics/display.ts';
import { Failure } from '../runtime/failure.ts';
import { readScript } from '../warehouse/script-files.ts';
import { reportError, tell } from './report.ts';
import { SUCCESS, USAGE_ERROR } from './status.ts';

/** From `dist/command/`, where this file is built to. */
const RUNTIME = '../runtime.js';

const MODULE_ENDING = /\.(m?)js$/;

export async function compile(file: string, { output, set }: { output: string; set?: Binding[] }): Promise<number> {
  if (!MODULE_ENDING.test(output)) {
    reportError(new Failure('wrong-call', `${output} is no name for an ES module`, 'end it with .mjs or .js'));
    return USAGE_ERROR;
  }
  const declared = await declaredBy(readScript(file), set);
  const { code, types } = await toJavaScript(declared, createRequire(import.meta.url).resolve(RUNTIME));
  writeOutputs(
    new Map([
      [output.replace(MODULE_ENDING, '.d.$1ts'), types],
      [output, code],
    ]),
  );
  for (const note of declared.notes) tell(escapeControls(note));
  return SUCCESS;
}
